"""What each key of a spec means."""

import pytest

from shadergen.pack.manifest import Condition, Tensor
from shadergen.pack.reader import Pack
from shadergen.yaml_document import parse
from support.projects import Project

IO = """
inputs: {x: {dtype: f32, shape: [n]}}
outputs: {y: {dtype: f32, shape: [n]}}
"""


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def bindings(step):
    return [(each.binding, each.name, each.access) for each in step.bindings]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-5", 1e-5),
        ("1E3", 1000.0),
        (".5", 0.5),
        ("010", 10),
        ("0x10", 16),
        ("1_000", 1000),
        ("true", True),
        ("'true'", "true"),
        ("'1'", "1"),
        *((word, word) for word in ("on", "off", "no", "yes", "n", "1:30", "2024-01-01")),
    ],
)
def test_yaml_is_read_as_people_mean_it(tmp_path, text, value):
    found = parse(f"key: {text}", tmp_path).entries["key"].value
    assert found == value
    assert isinstance(found, type(value))


def test_anchors_and_merge_keys(project):
    project.op("""
        template: t
        inputs:
          x: &vector {dtype: f16, shape: [n]}
          z: *vector
          w: {<<: *vector, dtype: i32}
        """)
    assert project.variants()[0].inputs == {
        "x": Tensor("f16", ["n"]),
        "z": Tensor("f16", ["n"]),
        "w": Tensor("i32", ["n"]),
    }


def test_derive_runs_in_order_on_op_kernel_and_pass(project):
    spec = """
        axes: {a: [3]}
        derive: {b: a + 1, result: b * 2, pair: "(a, b)"}
        kernels:
          - tunables: {c: [10]}
            derive: {d: result + c, same: "pair == (3, 4)"}
            passes: [{template: t, derive: {e: d + 1}}]
        """
    project.op(spec, wgsl="{{ [a, b, result, tunables.c, d, same, e] | join(' ') }}")
    assert project.render("wgsl").endswith("\n3 4 8 10 18 true 19\n")


def test_exclude_shields_what_could_not_be_derived(project):
    project.op("""
        template: t
        axes: {a: [0, 2, 4]}
        exclude: [a == 0, half == 1]
        onRequest: [8 // a > 100]
        derive: {half: 4 // a}
        """)
    assert project.ids() == ["op-a2"]


def test_a_shape_binds_bare_names_and_folds_the_rest(project):
    project.op("""
        template: t
        axes: {width: [4]}
        inputs:
          x: {dtype: f32, shape: [rows, width, 2]}
          z: {dtype: i64, shape: [rows * (width + 1)]}
          scalar: {dtype: u32, shape: []}
        """)
    shapes = [tensor.shape for tensor in project.variants()[0].inputs.values()]
    assert shapes == [["rows", 4, 2], [["*", "rows", 5]], []]


def test_a_kernels_pass_keys_go_to_each_of_its_passes(project):
    project.op("""
        inputs: {x: {dtype: f32, shape: [n]}}
        outputs: {y: {dtype: f32, shape: [n]}}
        scratch: {s: {dtype: f32, shape: [n]}}
        template: t
        reads: [x]
        params: {n: n, m: 1}
        workgroups: n
        passes:
          - {writes: [s]}
          - {reads: [s], writes: [y], params: {m: 2, k: 3}, workgroups: 0}
        """)
    first, second = project.variants()[0].passes
    assert bindings(first) == [(0, "x", "read"), (1, "s", "write")]
    assert bindings(second) == [(0, "x", "read"), (1, "s", "read"), (2, "y", "write")]
    assert [(f.name, f.value) for f in second.params.fields] == [("n", "n"), ("m", 2), ("k", 3)]
    assert (first.workgroups[0], second.workgroups[0]) == ("n", 0)


def test_if_removes_tensors_passes_params_and_preconditions(project):
    project.op("""
        axes: {more: [false, true]}
        inputs:
          x: {dtype: f32, shape: [n]}
          z: {dtype: f32, shape: [m], if: more}
        outputs:
          y: {dtype: f32, shape: [n]}
        requires: [{test: m > 0, message: z is empty, if: more}]
        scratch: {s: {dtype: f32, shape: [m], if: more}}
        passes:
          - {name: early, template: t, if: more, reads: [z], writes: [s]}
          - name: late
            template: t
            reads: [x, s]
            writes: [y]
            params: {m: {value: m, if: more}, n: n}
        """)
    less, more = project.variants()
    assert (list(less.inputs), less.scratch, less.requires) == (["x"], {}, [])
    assert [step.name for step in less.passes] == ["late"]
    assert bindings(less.passes[0]) == [(0, "x", "read"), (1, "y", "write")]
    assert [(f.name, f.offset) for f in less.passes[0].params.fields] == [("n", 0)]
    assert more.requires == [Condition([">", "m", 0], "z is empty")]
    assert [step.name for step in more.passes] == ["early", "late"]
    assert [(f.name, f.offset) for f in more.passes[1].params.fields] == [("m", 0), ("n", 4)]


def test_bindings_gives_the_order(project):
    project.op(
        f"{IO}template: t\nreads: [x]\nwrites: [y]\nparams: {{n: n}}\nbindings: [y, params, x]"
    )
    (step,) = project.variants()[0].passes
    assert bindings(step) == [(0, "y", "write"), (2, "x", "read")]
    assert step.params.binding == 1


def test_a_tensor_updated_in_place_is_bound_once_among_the_writes(project):
    project.op("""
        inputs: {state: {dtype: f32, shape: [n]}, x: {dtype: f32, shape: [n]}}
        outputs: {state: {dtype: f32, shape: [n]}}
        template: t
        reads: [state, x]
        writes: [state]
        """)
    (variant,) = project.variants()
    assert bindings(variant.passes[0]) == [(0, "x", "read"), (1, "state", "readWrite")]
    assert variant.outputs["state"].alias == "state"


def test_an_output_shares_a_buffer_in_some_variants(project):
    project.op("""
        axes: {inPlace: [false, true]}
        inputs: {x: {dtype: f32, shape: [n]}}
        outputs: {y: {dtype: f32, shape: [n], alias: x, aliasIf: inPlace}}
        template: t
        reads: [x]
        writes: [y]
        """)
    apart, shared = project.variants()
    assert (apart.outputs["y"].alias, shared.outputs["y"].alias) == (None, "x")
    assert bindings(apart.passes[0]) == [(0, "x", "read"), (1, "y", "write")]
    assert bindings(shared.passes[0]) == [(0, "y", "readWrite")]


def test_params_have_types_values_and_aligned_offsets(project):
    project.op("""
        attributes: {seed: {type: i64}, gain: {type: f32}, shift: {type: i32}}
        inputs: {x: {dtype: f32, shape: [n]}}
        template: t
        params:
          n: n
          seed: seed
          gain: gain
          shift: shift
          count: {type: f32, value: n * 2}
          half: {type: f32, value: 1 / 2}
          down: {type: i32, value: -1}
        """)
    params = project.variants()[0].passes[0].params
    assert [(f.name, f.type, f.offset, f.value) for f in params.fields] == [
        ("n", "u32", 0, "n"),
        ("seed", "i64", 8, "seed"),
        ("gain", "f32", 16, "gain"),
        ("shift", "i32", 20, "shift"),
        ("count", "f32", 24, ["*", "n", 2]),
        ("half", "f32", 28, 0.5),
        ("down", "i32", 32, -1),
    ]
    assert params.size == 40


def test_let_is_named_where_a_plan_has_it_and_written_out_elsewhere(project):
    project.op("""
        attributes: {groups: {type: u32}}
        inputs: {x: {dtype: f32, shape: [n]}}
        let: {each: n // groups, spare: each + 1}
        requires: [groups > 0, each > 1]
        when: [each < 9, spare > 2]
        passes:
          - {template: t, let: {twice: each * 2}, workgroups: [twice, "ceilDiv(n, 64)", 1]}
        """)
    (variant,) = project.variants()
    each = ["//", "n", "groups"]
    assert [rule.test for rule in variant.requires] == [[">", "groups", 0], [">", each, 1]]
    assert variant.when == [["<", "each", 9], [">", ["+", "each", 1], 2]]
    assert variant.let == {"each": each}
    assert variant.passes[0].let == {"twice": ["*", "each", 2]}
    assert variant.passes[0].workgroups == ["twice", ["ceilDiv", "n", 64], 1]


def test_a_precondition_on_build_time_values_drops_variants(project):
    project.op("template: t\ntunables: {size: [32, 48, 64]}\nrequires: [size % 32 == 0]")
    assert [(v.id, v.requires) for v in project.variants()] == [
        ("op-size32", []),
        ("op-size64", []),
    ]


@pytest.mark.parametrize(
    ("keys", "size"),
    [
        ("", None),
        ("tunables: {workgroupSize: [128]}", (128, 1, 1)),
        ("tunables: {workgroupSize: [true]}", None),
        ("tunables: {side: [8]}\nworkgroupSize: [side, side // 2]", (8, 4, 1)),
    ],
)
def test_workgroup_size(project, keys, size):
    assert project.op(f"template: t\n{keys}").variants()[0].passes[0].workgroup_size == size


def test_vectorize_declares_vectors_and_pads_to_them(project):
    keys = "template: t\nreads: [x]\nwrites: [y]\nvectorize: {x: 4, y: 1}"
    project.op(
        IO + keys,
        wgsl="{{ env.wgsl.resourceDeclarations }}",
        glsl="{{ env.glsl.resourceDeclarations }}",
    )
    assert [each.element_bytes for each in project.variants()[0].passes[0].bindings] == [16, 4]
    assert "x: array<vec4<f32>>;" in project.render("wgsl")
    assert "{ vec4 x[]; }" in project.render("glsl")


def test_an_op_lays_itself_over_what_it_includes(project):
    base = """
        axes: {a: [1, 2, 3], b: [p, q]}
        exclude: [b == "q"]
        derive: {c: a}
        template: t
        """
    project.write({"templates/shared/base.yaml": base})
    project.op("include: shared/base.yaml\naxes: {a: [4, 5]}\nexclude: [c == 5]")
    assert project.ids() == ["op-a4-p"]


def test_a_kernel_includes_a_list_of_kernels(project):
    family = """
        - {name: small, tunables: {size: [1]}, when: [n < 4]}
        - {name: large, include: _large.yaml}
        """
    project.write({"specs/_family.yaml": family, "specs/_large.yaml": "tunables: {size: [9]}"})
    project.op("""
        inputs: {x: {dtype: f32, shape: [n]}}
        kernels:
          - {include: _family.yaml, template: t, when: [n > size]}
          - {name: last, template: t}
        """)
    assert project.ids() == ["op-small-size1", "op-large-size9", "op-last"]
    whens = [variant.when for variant in project.variants()]
    assert whens == [[["<", "n", 4], [">", "n", 1]], [[">", "n", 9]], []]


def test_a_folder_of_specs_skips_templates_and_private_files(project):
    skipped = ("_part.yaml", ".hidden/a.yaml", "templates/a.yaml", "notes.txt")
    project.op("template: t").write({f"specs/{name}": "- not a spec" for name in skipped})
    project.write({"specs/deeper/other.yml": "name: other\ntemplate: t"})
    assert project.ids() == ["other", "op"]


KERNELS = "kernels: [{name: a, template: t}, {name: %s, template: t}]"
FLOW = IO + "template: t\n"


@pytest.mark.parametrize(
    ("spec", "line", "message"),
    [
        ("format: 2", 2, "has format 2, and this shadergen reads format 1; upgrade"),
        ('format: "1"', 2, "expected 1, found `1` in quotes"),
        ("summary:\N{NO-BREAK SPACE}a\ntemplate: t", 3, "there is a no-break space here"),
        ('derive:\n  a: "x" if b else "y"', 3, "must be quoted as a whole"),
        ("exclude: [a in [1, 2]]", 2, "put an expression that has brackets in quotes"),
        ("axes: [a]", 2, "expected a mapping, found a list"),
        ("template: t\naxes: {a: 1}", 3, "expected a list, found `1`"),
        ("template: t\naxes: {a: []}", 3, "`a` needs one or more values, all different"),
        ("template: t\naxes: {a: [1, 1.0]}", 3, "all different"),
        ("template: t\naxes: {a: [.nan]}", 3, "must be finite"),
        ("template: t\naxes: {a-b: [1]}", 3, "`a-b` is not a name"),
        ("template: t\naxes: {params: [1]}", 3, "`params` is reserved"),
        ("template: t\naxes: {a: [1]}\ntunables: {a: [1]}", 4, "is already an axis, from specs"),
        ("template: t\nderive: {a: b, b: 1}", 3, "unknown name `b`"),
        ("template: t\nderive: {a: f32}", 3, "put a string in quotes"),
        ("template: t\nderive: {a: 1 +}", 3, "in `1 +`: unexpected"),
        ("template: t\nderive: {a: 1 // 0}", 3, "division by zero"),
        ("template: t\nderive: {a: {{ b }}}", 3, "expressions need no `{{ }}`"),
        ("template: t\nfeatures: [subgroup]", 3, "did you mean `subgroups`"),
        ("template: t\nrequires: [false]", 1, "every variant is excluded"),
        ("template: t\nexclude: [true]", 1, "every variant is excluded"),
        ("template: t\nsource: a.comp", 2, "either `template` or `source`"),
        ("summary: no shader", 1, "either `template` or `source`"),
        ("template: t\ndefines: {A: 1}", 2, "only for a `source`"),
        ("template: t.wgsl.jinja", 2, "name a template without its `.wgsl.jinja`"),
        ("<<<<<<< ours\ntemplate: t\n=======\n>>>>>>> theirs", 2, "unresolved merge conflict"),
        ("template: t\nderive: {a: 1 | type}", 3, "only templates have this filter"),
        pytest.param(f"source: '{'{' * 500_000}'", 2, "over the limit of 10,000", id="braces"),
        (FLOW + "writes: [y]\nparams: {n: n}\nbindings: [y]", 7, "list it last if it is push"),
        ("template: tt", 2, "no template `tt`"),
        ("template: t\n" + KERNELS % "b", 1, "`template` cannot stand beside `kernels`"),
        (KERNELS % "A", 2, "two kernels are named `A`"),
        ("kernels: [{template: t}, {template: t}]", 2, "needs a `name`"),
        ("passes: [{template: t, if: false}]", 1, "every pass of this kernel is turned off"),
        ("passes: [{template: t, workgroups: []}]", 2, "one count, or a list of three"),
        ("template: t\nworkgroupSize: 0", 3, "one to three positive integers"),
        ("template: t\nattributes: {a: {type: f16}}", 3, "cannot be f16"),
        ("template: t\nattributes: {a: {default: 1}}", 3, "the key `type` is missing"),
        ("template: t\nattributes: {a: {type: f32}}\nwhen: [a > 1]", 4, "no integer value"),
        ("template: t\ninputs: {x: {dtype: float, shape: []}}", 3, "unknown type `float`"),
        ("template: t\nparams: {a: 0.5}", 3, "0.5 does not fit u32"),
        ("template: t\ninclude: op.yaml", 3, "`op.yaml` includes itself"),
        ("template: t\ninclude: none.yaml", 3, "cannot find `none.yaml`"),
        ("template: t\n---\nname: two", 4, "one YAML document"),
        ("template: !!python/object/apply:os.getcwd []", 2, "YAML tags are not supported"),
        ("template: *missing", 2, "no anchor `&missing`"),
        ("axes:\n\ta: [1]", 3, "indent with spaces"),
        ("template: t\nsummary: é\x00", 3, "invalid YAML"),
        (FLOW + "reads: [x]", 3, "lists `y` under `writes`"),
        (FLOW + "writes: [x, y]", 5, "`x` is an input; to update it in place"),
        (FLOW + "writes: [z]", 5, "`z` is not a tensor of this op"),
        (FLOW + "writes: [y]\nreads: [x]\nbindings: [y]", 7, "`bindings` leaves out `x`"),
        (FLOW + "writes: [y]\nvectorize: {y: 3}", 6, "cannot be bound as vectors of 3"),
        (FLOW + "writes: [y]\nexclude: [n > 1]", 6, "has no value until run time"),
        (FLOW + "writes: [y]\nworkgroups: n / 2", 6, "`/` gives a fraction"),
        (FLOW + "writes: [y]\nworkgroups: n ** 2", 6, "a run-time value may meet only"),
        (
            FLOW + "writes: [y]\nscratch: {s: {dtype: f32, shape: [n]}}\nreads: [s]",
            7,
            "`s` is read before any pass writes it",
        ),
        (
            "template: t\ninputs: {x: {dtype: f16, shape: [n]}}\n"
            "outputs: {y: {dtype: f32, shape: [n], alias: x}}",
            4,
            "`y` needs the type and shape of `x`",
        ),
    ],
)
def test_a_mistake_is_reported_at_its_line(project, spec, line, message):
    printed = project.op(spec).error("build")
    assert printed.startswith(f"specs/op.yaml:{line}: error: ")
    assert message in printed
    assert printed.count("error:") == 1
    assert not (project.out / "manifest.json").exists()


@pytest.mark.parametrize("keys", ["dtype: f32, view: true", "dtype: q", "dtype: f32, init: 0"])
def test_a_tensor_has_only_as_many_axes_as_the_manifest_can_hold(project, keys):
    def op(axes):
        return project.op(f"""
            encodings: {{q: {{values: 2, bytes: 4}}}}
            inputs: {{x: {{dtype: f32, shape: [n]}}}}
            outputs: {{y: {{{keys}, shape: [{", ".join("n" * axes)}]}}}}
            template: t
            writes: [y]
            """)

    op(56).build()
    assert Pack(project.out).op("op").variants
    for axes in (57, 5000):
        assert "op.yaml:4: error: the size of `y` is an expression" in op(axes).error("build")


def test_a_default_must_fit_its_attribute(project):
    project.op("template: t\nattributes: {a: {type: u32, default: -1}}")
    assert "op.yaml:3: error: the default of `a` does not fit u32" in project.error("build")
