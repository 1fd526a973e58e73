#!/bin/sh
# Installs the headers that JUCE needs into the manylinux_2_28 image, which is AlmaLinux 8.
set -eu

dnf install -y epel-release  # has JACK and ccache
dnf install -y ccache alsa-lib-devel jack-audio-connection-kit-devel freetype-devel fontconfig-devel \
    libX11-devel libXcomposite-devel libXcursor-devel libXext-devel libXinerama-devel libXrandr-devel libXrender-devel
