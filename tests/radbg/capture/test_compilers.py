from radbg.capture.compiler import Request
from radbg.capture.compilers import COMPILERS, compiler_in


def invocation(command, name=None):
    return (COMPILERS[name] if name else compiler_in(command)).invocation(command, Request({}))


def program(tmp_path, name):
    path = tmp_path / name
    path.touch(0o755)
    return str(path)


def test_clang_is_known_behind_a_launcher_or_a_link(tmp_path):
    clang = program(tmp_path, "clang-19")
    (tmp_path / "cc").symlink_to(clang)
    for start in ([clang], [program(tmp_path, "ccache"), clang], [str(tmp_path / "cc")]):
        command = invocation([*start, "-c", "--", "a.c"]).command
        assert command[: len(start) + 2] == [*start, "-c", "-mllvm"]
        assert command[-2:] == ["--", "a.c"]


def test_a_flag_that_llvm_takes_only_once_is_not_added_again():
    command = invocation(["mine", "-print-regmask-num-regs=64", "-print-after=isel"], "llc").command
    assert sum("regmask" in word for word in command) == 1
    assert any(word.startswith("-print-after=") and "greedy" in word for word in command)


def test_naming_a_driver_sets_only_its_variables():
    assert set(invocation(["app"], "nv50").variables) == {"NV50_PROG_DEBUG", "MESA_SHADER_CACHE_DISABLE"}


def test_under_lto_it_is_the_link_that_logs_whichever_linker_does_it():
    clang = COMPILERS["clang"]
    assert clang.compilation(["clang", "-flto", "-c", "a.c"]) is None
    for linker, option in (("lld", "--thinlto-jobs=1"), ("gold", "-plugin-opt=jobs=1")):
        link = ["clang", "-flto=thin", f"-fuse-ld={linker}", "a.o", "-o", "app"]
        assert clang.compilation(link).name == "app"
        assert invocation(link, "clang").command[-2:] == ["-Xlinker", option]


def test_rustc_logs_only_where_it_generates_code():
    def logs(words):
        return COMPILERS["rustc"].compilation(["rustc", *words.split()]) is not None

    assert all(map(logs, ["a.rs", "a.rs --emit=dep-info,link", "a.rs --emit link --emit=dep-info"]))
    assert not any(map(logs, ["-vV", "a.rs --emit=metadata", "- --print=file-names"]))
