"""The tests' own cache must never hand them a program that has since changed."""

from .. import compiler


def test_it_is_made_again_only_after_a_change(nvcc, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    source, header = tmp_path / "a.cpp", tmp_path / "my header.h"
    source.write_text('#include "my header.h"\nconst char* said = WORD MORE;\n')
    header.write_text('#define WORD "first"\n')

    def made(more="", compiler_=nvcc):
        return compiler.output(compiler_, source, "-c", f"-DMORE={more}").read_bytes()

    assert b"first" in made() and made(compiler_="false") == made()
    header.write_text('#define WORD "other"\n')
    assert b"other" in made()
    source.write_text(source.read_text().replace("WORD", '"an" WORD'))
    assert b"another" in made() and b"another one" in made('" one"')
