// node precompile.mjs WHEEL FOLDER: runs precompile.py in Pyodide, whose bytecode it must write.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadPyodide } from "pyodide";

const [wheel, folder] = process.argv.slice(2),
  python = await loadPyodide();
python.FS.writeFile("numpy.whl", readFileSync(wheel));
python.runPython(readFileSync("precompile.py", "utf-8"));
for (const name of ["python_stdlib.zip", "numpy.zip"])
  writeFileSync(join(folder, name), python.FS.readFile(name));
