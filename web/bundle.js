// Writes the files that the controller serves.
// usage: node bundle.js FOLDER
import { build } from "esbuild";
import { readFile, writeFile } from "node:fs/promises";
import { argv } from "node:process";

const folder = argv[2];

await build({
  entryPoints: { console: "src/main.tsx" },
  outdir: folder,
  bundle: true,
  minify: true,
  target: ["es2022", "safari16"],
  banner: { js: "/* Includes Preact and uPlot; see licences.txt. */" },
  logLevel: "warning",
});

for (const name of ["index.html", "icon.svg"]) await writeFile(`${folder}/${name}`, await readFile(`src/${name}`));

let licences = "";
for (const name of ["preact", "uplot"]) licences += `${name}\n\n${await readFile(`node_modules/${name}/LICENSE`)}\n\n`;
await writeFile(`${folder}/licences.txt`, licences);
