#!/bin/busybox sh
# shellcheck shell=sh
# The first process of with-aarch64's guest. If it ends, so does the guest.
set -e
/bin/busybox --install -s /bin
export PATH=/bin HOME=/root
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr

depmod
modprobe -a virtio_mmio virtio_net 9pnet_virtio 9p
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
while read -r tag directory; do
  mkdir -p "$directory"
  mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,cache=mmap "$tag" "$directory"
done </etc/shares

cd /root
exec executor --listen=0.0.0.0:2000 --key-file=/etc/key
