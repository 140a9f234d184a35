#!/bin/sh
# Set up Python for Linux on ARM under qemu, as FOLDER/python. It needs Debian's apt, and installs nothing elsewhere.
# usage: arm.sh FOLDER PIP_ARGUMENT...
set -eu
folder=$(realpath -m "$1")
shift
mkdir -p "$folder/lists/partial" "$folder/cache/archives/partial"
cd "$folder"

apt() {
    apt-get -qq -oDir::State::Lists="$folder/lists" -oDir::State::status="$folder/status" -oDir::Cache="$folder/cache" \
        -oDebug::NoLocking=1 -oAPT::Sandbox::User="$(id -un)" "$@"
}
if [ ! -e python ]; then
    : > status
    apt update
    apt download qemu-user-static
    dpkg -x qemu-user-static*.deb qemu
    arm="-oAPT::Architecture=arm64 -oAPT::Architectures=arm64"
    apt $arm update
    apt $arm install --yes --download-only --no-install-recommends python3.11 libstdc++6 zlib1g
    for package in cache/archives/*.deb; do dpkg -x "$package" root; done
    # With -0 it takes this script for `sys.executable`, so the processes that it starts are emulated too.
    cat > python <<END
#!/bin/sh
export QEMU_LD_PREFIX="$folder/root" PYTHONHOME="$folder/root/usr" PYTHONUSERBASE="$folder/user"
exec "$folder/qemu/usr/bin/qemu-aarch64-static" -cpu neoverse-n1 -0 "$folder/python" "$folder/root/usr/bin/python3.11" "\$@"
END
    chmod +x python
fi
cd "$OLDPWD"
python3 -m pip install --quiet --disable-pip-version-check --upgrade --only-binary=:all: --python-version 3.11 \
    --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 --platform manylinux2014_aarch64 \
    --target "$folder/user/lib/python3.11/site-packages" "$@"
