"""The files that the kernel and udev make for USB serial adapters, below another root."""

CH340 = "usb-1a86_USB_Serial-if00-port0"


def plug_in(root, device, socket, by_id, serial=None, target=None):
    """As under udev, the last one to claim a name by id has it. `target` is a terminal that stands for the device."""
    usb = root / "sys/devices/usb1" / socket
    name = target.resolve().name if target else device
    (usb / "interface/tty" / name).mkdir(parents=True)
    (usb / "idVendor").write_text("1a86\n")
    if serial:
        (usb / "serial").write_text(f"{serial}\n")
    links = {
        f"sys/class/tty/{name}": usb / "interface/tty" / name,
        f"dev/serial/by-id/{by_id}": f"../../{device}",
        f"dev/serial/by-path/{socket}": f"../../{device}",
    }
    for link, to in links.items():
        (root / link).parent.mkdir(parents=True, exist_ok=True)
        (root / link).unlink(missing_ok=True)
        (root / link).symlink_to(to)
    (root / "dev" / device).symlink_to(target) if target else (root / "dev" / device).touch()
