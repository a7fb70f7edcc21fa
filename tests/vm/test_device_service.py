"""Real devices that are not the node's, or were never in service, beside those that are."""
from test_faults import (BAD_SECTOR, DISK, NETWORK, SCSI_ADAPTER, expect_no_taint, expect_only, load,
                         read_fails, scsi_disk)

LOAD_USB = load("xhci_pci usb_storage sd_mod", "/dev/sda")


def usb_disk(guest):
    return ["-device", "qemu-xhci", *guest.drive("stick", ext4=True, bad_sector=BAD_SECTOR),
            "-device", "usb-storage,id=stick,drive=stick,serial=KEY-1"]


def pull_while_mounted(guest, point):
    guest.sh(f"mkdir -p {point} && mount /dev/sda {point} && echo data >{point}/file")
    expect_no_taint(guest)
    guest.monitor("device_del stick")
    guest.wait_until("test ! -e /sys/block/sda")
    guest.succeeds(f"sync; umount {point}")


def test_a_usb_stick_that_fails_and_is_pulled_taints_nothing(guest):
    guest.boot(usb_disk(guest), [LOAD_USB])
    read_fails(guest, "/dev/sda")
    guest.sh("dmesg | grep 'error, dev sda'")
    pull_while_mounted(guest, "/media/stick")
    expect_no_taint(guest)


def test_a_usb_disk_that_is_pulled_from_under_a_data_mount_taints(guest):
    guest.boot(usb_disk(guest), [LOAD_USB])
    pull_while_mounted(guest, "/mnt")
    assert "sda" in expect_only(guest, DISK)


def test_a_failing_usb_disk_that_holds_nodefs_taints(guest):
    guest.boot(usb_disk(guest), [LOAD_USB, "mount /dev/sda /var/lib/kubelet"])
    expect_no_taint(guest)
    read_fails(guest, "/dev/sda")
    assert "sda" in expect_only(guest, DISK)


def test_a_bond_member_is_a_fault_only_after_it_has_had_a_cable(guest):
    guest.power_on(["-device", "virtio-net-pci,id=left,romfile=", "-device", "e1000,id=spare,romfile="])
    guest.monitor("set_link spare off")
    guest.start_agent(["modprobe e1000", "modprobe bonding mode=active-backup miimon=100",
                       "ip link set bond0 up",
                       "for link in eth1 eth2; do echo +$link >/sys/class/net/bond0/bonding/slaves; done"])
    assert guest.sh("cat /sys/class/net/eth2/bonding_slave/mii_status") == "down"
    expect_no_taint(guest)
    guest.monitor("set_link spare on")
    guest.wait_until("grep -qx up /sys/class/net/eth2/bonding_slave/mii_status")
    guest.monitor("set_link spare off")
    assert "eth2" in expect_only(guest, NETWORK)


def test_a_new_raid5_taints_nothing_until_a_member_fails(guest):
    disks = [option for name in ("one", "two", "three") for option in scsi_disk(guest, name)]
    guest.boot([*SCSI_ADAPTER, *disks],
               [load("virtio_scsi sd_mod raid456", "/dev/sda -a -e /dev/sdb -a -e /dev/sdc"),
                "for end in min max; do echo 10 >/proc/sys/dev/raid/speed_limit_$end; done"])
    guest.sh("mdadm --create /dev/md0 --run --level=5 -n 3 /dev/sda /dev/sdb /dev/sdc")
    expect_no_taint(guest)
    assert guest.sh("cat /sys/block/md0/md/degraded") == "1"
    guest.sh("mdadm /dev/md0 --fail /dev/sdc")
    assert "sdc" in guest.wait_for_rule("md-degraded")
    expect_only(guest, DISK)
