from program import bitmill


def test_typed_values():
    assert bitmill("popcount", "0x00", "0x01", "0x11", "0xFF").out.splitlines()[2:] == [
        "0x11 has 2 bits set",
        "0xFF has 8 bits set",
    ]
