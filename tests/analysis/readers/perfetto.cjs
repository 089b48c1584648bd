// Runs Perfetto's trace processor, in the WebAssembly build of its UI, whose folder is the argument.
// For each line on stdin, [path, query...], it prints a line of JSON with the rows of each query.
'use strict';
const fs = require('fs');
const readline = require('readline');
const vm = require('vm');

// The numbers of trace_processor.proto.
const APPEND = 1,
  FINALIZE = 2,
  QUERY = 3;
const RPC = { request: 2, fatal: 5, data: 101, query: 103, appended: 201, result: 203 };
const RESULT = { names: 1, error: 2, batch: 3 };
const BATCH = { types: 1, integers: 2, reals: 3, strings: 5 };
const NULL = 1,
  INTEGER = 2,
  REAL = 3;

function varint(number) {
  const bytes = [];
  for (; number > 127; number >>>= 7) bytes.push((number & 127) | 128);
  return Buffer.from([...bytes, number]);
}

function sized(field, bytes) {
  return Buffer.concat([varint(field * 8 + 2), varint(bytes.length), bytes]);
}

function takeVarint(input) {
  let number = 0n;
  for (let shift = 0n; ; shift += 7n) {
    const byte = input.bytes[input.at++];
    number |= BigInt(byte & 127) << shift;
    if (byte < 128) return Number(BigInt.asIntN(64, number));
  }
}

function varints(bytes) {
  const input = { bytes, at: 0 },
    numbers = [];
  while (input.at < bytes.length) numbers.push(takeVarint(input));
  return numbers;
}

// The bytes of each such field of a message. The replies have only those and varints.
function fields(bytes, wanted) {
  const input = { bytes, at: 0 },
    found = [];
  while (input.at < bytes.length) {
    const tag = takeVarint(input),
      size = takeVarint(input);
    if (tag % 8 !== 2) continue;
    if (tag >> 3 === wanted) found.push(bytes.subarray(input.at, input.at + size));
    input.at += size;
  }
  return found;
}

// The bundle expects to be a web worker, and fetches its code when it starts.
function startEngine(folder) {
  const worker = {
    console,
    performance,
    TextDecoder,
    setTimeout,
    clearTimeout,
    crypto,
    Uint8Array,
  };
  worker.self = worker;
  worker.location = { href: '' };
  worker.importScripts = () => {};
  worker.XMLHttpRequest = class {
    open(method, name) {
      this.response = fs.readFileSync(`${folder}/${name}`);
    }
    send() {}
  };
  vm.runInNewContext(fs.readFileSync(`${folder}/engine_bundle.js`, 'utf8'), worker);
  const port = {
    replies: [],
    postMessage(bytes) {
      this.replies.push(Buffer.from(bytes));
    },
  };
  worker.onmessage({ data: port });
  return port;
}

function refuse(errors) {
  if (errors.some((error) => error.length)) throw new Error(errors.join('; '));
}

function call(port, method, argument = Buffer.alloc(0)) {
  port.onmessage({
    data: sized(1, Buffer.concat([varint(RPC.request * 8), varint(method), argument])),
  });
  const replies = fields(Buffer.concat(port.replies.splice(0)), 1);
  refuse(replies.flatMap((reply) => fields(reply, RPC.fatal)));
  return replies;
}

function cellsOf(batch) {
  const part = (field) => Buffer.concat(fields(batch, field));
  const integers = varints(part(BATCH.integers)),
    reals = part(BATCH.reals);
  const strings = new TextDecoder('utf-8', { fatal: true }).decode(part(BATCH.strings)).split('\0');
  let integer = 0,
    real = 0,
    string = 0;
  return varints(part(BATCH.types)).map((type) =>
    type === NULL
      ? null
      : type === INTEGER
        ? integers[integer++]
        : type === REAL
          ? reals.readDoubleLE(8 * real++)
          : strings[string++],
  );
}

function query(port, sql) {
  const results = call(port, QUERY, sized(RPC.query, sized(1, Buffer.from(sql)))).flatMap((reply) =>
    fields(reply, RPC.result),
  );
  refuse(results.flatMap((result) => fields(result, RESULT.error)));
  const width = fields(results[0], RESULT.names).length,
    rows = [];
  const cells = results.flatMap((result) => fields(result, RESULT.batch)).flatMap(cellsOf);
  for (let at = 0; at < cells.length; at += width) rows.push(cells.slice(at, at + width));
  return rows;
}

// Data that comes after the end of a trace begins a new one.
function load(port, path) {
  const bytes = fs.readFileSync(path),
    step = 1 << 24;
  for (let at = 0; at < bytes.length; at += step) {
    const replies = call(port, APPEND, sized(RPC.data, bytes.subarray(at, at + step)));
    refuse(replies.flatMap((reply) => fields(reply, RPC.appended)).flatMap((r) => fields(r, 2)));
  }
  call(port, FINALIZE);
}

const port = startEngine(process.argv[2]);
readline.createInterface({ input: process.stdin }).on('line', (line) => {
  const [path, ...queries] = JSON.parse(line);
  load(port, path);
  console.log(JSON.stringify(queries.map((sql) => query(port, sql))));
});
