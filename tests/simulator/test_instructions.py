"""The simulator itself: forms that no variant may be using, and the mistakes that it must catch."""

import numpy as np
import pytest
from simulated import FAULT, simulate

RANDOM = np.random.default_rng(1)


def launch(body, items=32, data=None, **settings):
    data = np.zeros(1024, np.uint32) if data is None else data
    source = f"""kernel void test(global uint *data) {{
        local uint4 memory[256];
        uint id = get_local_id(0), at = (uint)(size_t)memory;
        {body}
    }}"""
    return simulate("run_kernel", source, items, stdin=data.tobytes(), **settings)


def result(*args, **options):
    done = launch(*args, **options)
    assert done.returncode == 0, done.stderr.decode()
    return np.frombuffer(done.stdout, np.int32)


def random_words(*shape):
    return RANDOM.integers(0, 2**32, shape, np.uint32)


def product(a, a_type, b, b_type):
    types = {"s8": np.int8, "u8": np.uint8}
    return a.view(types[a_type]).astype(int) @ b.view(types[b_type]).astype(int).T


def test_scalars_votes_and_built_ins():
    words = random_words(32, 8)
    got = result(
        r"""global uint *own = data + 8 * id;
        uint x = own[0], y = own[1];
        __asm__("dp4a.s32.u32 %0, %1, %2, 5;" : "=r"(own[2]) : "r"(x), "r"(y));
        __asm__("{.reg .pred p; setp.lt.s32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1;}"
                : "=r"(own[3]) : "r"(x));
        __asm__("redux.sync.max.s32 %0, %1, -1;" : "=r"(own[4]) : "r"(x));
        __asm__("shfl.sync.up.b32 %0, %1, 3, 0, -1;" : "=r"(own[5]) : "r"(x));
        __asm__("prmt.b32 %0, %1, %2, 0x5410;" : "=r"(own[6]) : "r"(x), "r"(y));
        ushort one_and_a_half = 0x3E00;
        own[7] = convert_int_rte(fma(vload_half(0, (half *)&one_and_a_half), id, 1));""",
        data=words,
    ).reshape(32, 8)
    x, y = words[:, :1].copy(), words[:, 1:2].copy()
    signed = x.view(np.int32)[:, 0]
    assert (got[:, 2] == product(x, "s8", y, "u8").diagonal() + 5).all()
    assert (got[:, 3] == np.packbits(signed < 0, bitorder="little").view(np.int32)).all()
    assert (got[:, 4] == signed.max()).all()
    assert (got[:, 5] == np.r_[signed[:3], signed[:-3]]).all()
    assert (got[:, 6] == (x & 0xFFFF | y << 16).view(np.int32)[:, 0]).all()
    assert (got[:, 7] == np.rint(1.5 * np.arange(32) + 1)).all()


@pytest.mark.parametrize(("a_type", "b_type"), [("s8", "u8"), ("u8", "s8")])
def test_mma_of_signed_bytes(a_type, b_type):
    words = random_words(16 + 8 + 16, 8)
    got = result(
        f"""global uint *a = data + id / 4 * 8 + id % 4, *b = a + 128;
        global uint *c = data + 192 + id / 4 * 8 + id % 4 * 2;
        __asm__("mma.sync.aligned.m16n8k32.row.col.s32.{a_type}.{b_type}.s32"
                " {{%0, %1, %2, %3}}, {{%4, %5, %6, %7}}, {{%8, %9}}, {{0, 0, 0, 0}};"
                : "=r"(c[0]), "=r"(c[1]), "=r"(c[64]), "=r"(c[65])
                : "r"(a[0]), "r"(a[64]), "r"(a[4]), "r"(a[68]), "r"(b[0]), "r"(b[4]));""",
        data=words,
    ).reshape(-1, 8)
    assert (got[24:] == product(words[:16], a_type, words[16:24], b_type)).all()


def test_wgmma_lands_group_by_group_as_it_is_waited_for():
    words = random_words(64 + 8 + 3 * 64, 8)
    got = result(
        """uint row = id / 32 * 16 + id % 32 / 4, first[4] = {0}, second[4] = {0};
        global uint *a = data + row * 8 + id % 4, *c = data + 576 + row * 8 + id % 4 * 2;
        if (id < 16)
            memory[id % 2 * 8 + id / 2] = vload4(id, data + 512);
        barrier(CLK_LOCAL_MEM_FENCE);
        ulong b = (at & 0x3FFFF) / 16 | 8 << 16;
        #define MULTIPLY(d) __asm__("//@wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8 " \\
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, %8, 0; wgmma.commit_group.sync.aligned;" \\
            : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]) \\
            : "r"(a[0]), "r"(a[64]), "r"(a[4]), "r"(a[68]), "l"(b))
        #define STORE(d) c[0] = d[0], c[1] = d[1], c[64] = d[2], c[65] = d[3], c += 512
        __asm__("//@wgmma.fence.sync.aligned;");
        MULTIPLY(first);
        MULTIPLY(second);
        __asm__("//@wgmma.wait_group.sync.aligned 1;");
        STORE(first);
        STORE(second);
        __asm__("//@wgmma.wait_group.sync.aligned 0;");
        STORE(second);""",
        items=128,
        data=words,
    )
    first, second_too_early, second = got[576:].reshape(3, 64, 8)
    expected = product(words[:64], "s8", words[64:72], "s8")
    assert (first == expected).all()
    assert not second_too_early.any()
    assert (second == expected).all()


@pytest.mark.parametrize(
    ("body", "capability", "words"),
    [
        ('__asm__("bsmad.s32 %0;" : "=r"(id));', 90, "no twin for bsmad.s32"),
        ('__asm__("cp.async.commit_group;");', 75, "sm_75 does not have cp.async"),
        ('__asm__("wgmma.fence.sync.aligned;");', 90, "sm_90 does not have wgmma"),
    ],
)
def test_an_instruction_that_it_lacks_does_not_build(body, capability, words):
    done = launch(body, capability=capability)
    assert done.returncode == 1
    assert words in done.stderr.decode()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("if (id < 5) barrier(CLK_LOCAL_MEM_FENCE);", "items 0 to 4 wait at a barrier"),
        ('__asm__("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(at));', "never initialised"),
        (
            '__asm__("cp.async.cg.shared.global [%0], [%1+4096], 16;" :: "r"(at), "l"(data));',
            "outside every buffer",
        ),
    ],
)
def test_a_mistake_is_reported(body, words):
    done = launch(body + "memory[id] = 0;")
    assert done.returncode == FAULT
    assert words in done.stderr.decode()
