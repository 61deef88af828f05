"""What must hold in the programs with libraries' types and large arrays, on a live GPU and in their dumps alike."""


def check(client, expected, context="watch"):
    assert {text: client.value(text, context) for text in expected} == expected


def check_wrong_tile(client):
    found = client.value("$diff($matrix(c, 256, 192), reference)")
    assert found.startswith("256 of 49,152 elements differ; rows 144..159; columns 64..79; first [144][64]: ")
    assert client.value("$diff($matrix(c, 144, 192), reference)") == "none of 27,648 elements differs"


def check_every_type(client):
    for name in ("f64", "f16", "bf16", "e4m3", "e5m2"):
        assert "(1 NaN at [90], min -2, max 7, mean 3.448819)" in client.value(f"all.{name}@128"), name
    for name in ("i8", "i16", "i32", "i64"):
        assert "(min -2, max 7, mean 3.4375)" in client.value(f"all.{name}@128"), name
    for name in ("u8", "u16", "u32", "u64"):
        assert "(min 0, max 7, mean 3.5)" in client.value(f"all.{name}@128"), name
    assert "(min 0, max 1, mean 0.875)" in client.value("all.flags@128")
    assert client.children(client.watch("all.pairs@64"))["(first NaN)"]["evaluateName"] == "all.pairs[45].x"
    assert client.value("$diff(all.bf16@128, all.f64)") == "none of 128 elements differs"
    assert client.value("$diff(all.i8@128, all.u64)").endswith("[70]: -2 against 6, off by 8")


def check_arguments(client):
    values = client.values("Locals")
    expected = {"count": "-5", "flag": "true", "letter": "120 'x'", "scale": "2.5", "big": str(1 << 40), "half": "1.5"}
    assert {name: values[name] for name in expected} == expected
    assert values["vector"] == "{x = 1, y = 2, z = 3, w = 4}"
    assert client.value("in[5] * scale") == "12.5 (with the kernel's `in`, `scale` as launched)"
    assert "can't be in an assignment" in client.refusal("evaluate", expression="count = 1")
    shared = client.children(client.node("Locals", "(shared memory)"))
    floats = client.request("cuda/array", expression=shared["as float"]["evaluateName"])["values"]
    assert floats[:64] == [t * t for t in range(32)] + [100 + t for t in range(32)]


def check_tensors(client):
    indexed = ["whole(2, 3)", "part(1, 2)", "folded(3, 2)", "shared(2, 5)", "swizzled(3, 1)", "by_address(3, 1)"]
    indexed += ["owned(1, 2)", "left(1, 2)", "partly(1, 2, 3)", "strided(2, 3)", "cube[1][2][3]", "plane[2][3]"]
    # The kernel has evaluated the same expressions itself.
    check(client, {text: client.value(f"expected[{k}]") for k, text in enumerate([*indexed, "wrapped[5]"])}, "hover")
    values = client.values("Locals")
    assert values["part"] == "float32[4, 8] layout (4,8):(16,1) {{72, 73, 74, 75, 76, 77, 78, 79}, …}"
    assert values["folded"].startswith("float32[6, 4] layout ((2,3),4):((1,8),2) {{0, 2, 4, 6}")
    assert values["swizzled"].startswith("float32[8, 32] layout Sw<3,2,3> o 0 o (8,32):(32,1) ")
    assert values["cube"] == "float32[2, 3, 4] {{{0, 2, 4, 6}, …}, …}"
    assert values["acc_frag"] == f"float32[8] {{{', '.join(['16.5'] * 8)}}}"
    assert values["brains"] == "bfloat16[8] {0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5}"
    assert not any("__b_" in value for value in values.values())
    check(client, {"acc_frag.x[2]": "16.5", "a_frag[15]": "1", "brains[3]": "3.5", "aligned[1]": "9", "fixed[1]": "5"})
    check(client, {"owned(4)": "104", "owned[5]": "105", "whole(_, 3)(2)": "35", "nested[1][0]": "3", "*wrapped": "0"})
    check(client, {"$lanes(floats[1])": "10..41", "$lanes(shared(1, t))": "32..63", "wrapped@3": "{0, 1, 2}"})
    check(client, {"cube.size(1)": "3", "fixed.size()": "4", "*(wrapped + 3)": "3", "fixed.data()[0]": "4"})
    check(client, {"e4": "1.75", "e5": "-3", "cutlass_e5": "-0.5", "mixed": "{weight = 1.5, bias = -2.25, count = 7}"})
    assert client.value("brain@64").endswith("1.75, …} (min 0, max 15.75, mean 7.875)")
    assert client.value("$diff(shared, $matrix(data, 8, 32))") == "none of 256 elements differs"
    for name in ("swizzled", "by_address", "folded", "brains", "owned"):
        row = client.node("Locals", name)
        row = client.children(row)["[1]"] if name != "brains" else row
        shown = [float(value) for value in client.values(row).values()]
        assert client.request("cuda/array", expression=row["evaluateName"])["values"] == shown, name
    assert "Index 4 is outside `part`" in client.refusal("evaluate", expression="part(4, 0)")


def check_inherited_members(client):
    check(client, {"ring.radius": "3.5", "ring.area": "6.5", "ring.Figure::area": "2.5", "circle->id": "1"})
    assert "`Figure::id` or `Named::id`" in client.refusal("evaluate", expression="ring.id")
    for path, name in {
        ("Circle", "radius"): "ring.radius",
        ("Named", "id"): "ring.Named.id",
        ("Named",): "ring.Named",
    }.items():
        node = client.node("Locals", "ring", *path)
        assert (node["evaluateName"], client.value(name)) == (name, node["value"])


def check_framework_types(client):
    client.focus("cuda thread 6")
    values = client.values("Locals")
    expected = {"tb": "7.5", "th": "nan", "ch": "3", "cb": "1.5", "c8": "1.75", "frag": "float16[4] {3, 3, 3, 3}"}
    assert {name: values[name] for name in expected} == expected
    assert values["acc"].startswith("float32[4, 8] ")
    check(client, {"acc[1][2]": "10", "frag[1] * cb": "4.5", "isnan(th)": "true", "$lanes(tb)": "1.5..32.5"})


def check_numba_matrix(client):
    client.focus("cuda thread 3")
    values = client.values("Locals")
    assert (values["factor"], values["offset"]) == ("3", "-7")
    assert values["matrix"] == "float32[4, 8] {{0, 1, 2, 3, 4, 5, 6, 7}, …}"
    assert values["turned"] == "int16[8, 4] {{0, 8, 16, 24}, …}"
    check(client, {"matrix[i, 2]": "26", "matrix[i][2]": "26", "turned[2, i]": "26"})
