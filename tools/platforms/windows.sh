#!/bin/sh
# Set up Python for Windows under Wine, as FOLDER/python. It needs Debian's apt and micromamba, and installs nothing elsewhere.
# usage: windows.sh FOLDER PIP_ARGUMENT...
set -eu
folder=$(realpath -m "$1")
shift
mkdir -p "$folder/lists/partial" "$folder/cache/archives/partial"
cd "$folder"

apt() {
    apt-get -qq -oDir::State::Lists="$folder/lists" -oDir::Cache="$folder/cache" \
        -oDebug::NoLocking=1 -oAPT::Sandbox::User="$(id -un)" "$@"
}
if [ ! -e python ]; then
    apt update
    apt install --yes --download-only --reinstall --no-install-recommends wine64 libwine libz-mingw-w64
    for package in cache/archives/*.deb; do dpkg -x "$package" root; done
    ln -sf wineserver64 root/usr/lib/wine/wineserver
    cp root/usr/x86_64-w64-mingw32/lib/zlib1.dll root/usr/lib/x86_64-linux-gnu/wine/x86_64-windows/
    micromamba create --quiet --yes --prefix "$folder/conda" --platform win-64 --channel conda-forge python=3.11
    # Wine's own C runtime lacks functions that NumPy calls, so Microsoft's is used. Wine's Python can use no terminal
    # and no file for its standard streams, only pipes.
    cat > python <<END
#!/bin/bash
set -o pipefail
export LD_LIBRARY_PATH="$folder/root/usr/lib/x86_64-linux-gnu" WINEPREFIX="$folder/prefix" WINEDEBUG=-all
export WINESERVER="$folder/root/usr/lib/wine/wineserver64" WINELOADER="$folder/root/usr/lib/wine/wine64"
export WINEDLLOVERRIDES="mscoree,mshtml=;ucrtbase=n,b"
true | "\$WINELOADER" "$folder/conda/python.exe" "\$@" 2>&1 | cat
END
    chmod +x python
fi
cd "$OLDPWD"
# pip reads the markers of requirements as this machine, so it would leave out what only Windows needs.
python3 -m pip install --quiet --disable-pip-version-check --upgrade --only-binary=:all: --python-version 3.11 \
    --platform win_amd64 --target "$folder/conda/Lib/site-packages" colorama "$@"
