// Reads files with Apache Arrow's own library. For each line on stdin, a path, it prints a line of
// JSON with the columns' types, the metadata, and the rows without their nulls.
'use strict';
const fs = require('fs');
const readline = require('readline');
const { tableFromIPC } = require('apache-arrow');

function read(path) {
  const table = tableFromIPC(fs.readFileSync(path));
  const rows = Array.from({ length: table.numRows }, () => ({}));
  for (const { name } of table.schema.fields) {
    let row = 0;
    for (const value of table.getChild(name)) {
      if (value !== null) rows[row][name] = typeof value === 'bigint' ? Number(value) : value;
      row++;
    }
  }
  return {
    types: Object.fromEntries(table.schema.fields.map((field) => [field.name, `${field.type}`])),
    metadata: Object.fromEntries(table.schema.metadata),
    batches: table.batches.length,
    rows,
  };
}

readline.createInterface({ input: process.stdin }).on('line', (line) => {
  console.log(JSON.stringify(read(JSON.parse(line))));
});
