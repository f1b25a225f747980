// What the library adds to a page: a program that keeps every function, less an empty one.
const fs = require('node:fs');

/** @param {(bytes: Buffer) => Buffer} compress */
function addedSize(compress) {
  const sizeOf = (/** @type {string} */ file) => compress(fs.readFileSync(`${process.env.PAGES}/${file}`)).length;
  return sizeOf('whole.js') + sizeOf('whole.wasm') - sizeOf('empty.js') - sizeOf('empty.wasm');
}

module.exports = { addedSize };
