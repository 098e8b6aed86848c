// node bytecode.mjs RUNTIME SOURCES TARGET: compiles a zip of modules in the Pyodide of that folder.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [runtime, sources, target] = process.argv.slice(2),
  { loadPyodide } = await import(pathToFileURL(join(runtime, "pyodide.mjs")).href),
  python = await loadPyodide({ indexURL: runtime });
python.FS.writeFile("sources.zip", readFileSync(sources));
python.runPython(`
import importlib.util, py_compile, zipfile
mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
with zipfile.ZipFile("sources.zip") as sources, zipfile.ZipFile("made.zip", "w") as made:
    for name in sources.namelist():
        py_compile.compile(sources.extract(name), "one.pyc", name, True, invalidation_mode=mode)
        made.write("one.pyc", importlib.util.cache_from_source(name))
`);
writeFileSync(target, python.FS.readFile("made.zip"));
