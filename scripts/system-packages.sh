#!/bin/sh
# Installs what building ("build") or testing ("test") needs from the system, and nothing that is there already.
set -eu

build="g++ pkg-config ccache python3-dev python3-venv juce-modules-source lv2-dev libasound2-dev libjack-jackd2-dev
       libfontconfig-dev locales"
test="zam-plugins mda-lv2 calf-plugins lilv-utils lsp-plugins-lv2 dpf-plugins-lv2 swh-lv2 synthv1-lv2 ffmpeg sox
      pocketsphinx-testdata sonic-pi-samples lincity-ng-data alsa-utils openttd-openmsx jackd2 chromium xvfb xdotool
      supercollider-server libseccomp2"

if ! command -v apt-get >/dev/null; then
    git submodule update --init --checkout native/JUCE
    exit
fi

ensure() {
    missing=
    for package in $1; do
        dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0

    sudo=
    [ "$(id -u)" = 0 ] || sudo=sudo
    $sudo apt-get update -qq
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
}

case $1 in
    build) ensure "$build" ;;
    test)
        ensure "$test"
        command -v jack_lsp >/dev/null || ensure jack-example-tools  # part of jackd2 until Debian 13
        ;;
esac
