// CommonJS, since only `require` looks in NODE_PATH, where xtask has the packages.
const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: 'error',
      'no-eval': 'error',
      'no-implied-eval': 'error',
      'no-new-func': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      // Users' text must stay text.
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property, message: 'Use textContent.' })),
      ],
    },
  },
  { files: ['samples/**'], languageOptions: { globals: globals.browser } },
  // Emscripten makes its globals, which emscripten.d.ts declares, so the type check finds any undefined name.
  { files: ['bindings/web/**'], languageOptions: { sourceType: 'script' }, rules: { 'no-undef': 'off' } },
  // The tests run in Node, and hand functions to a page.
  { files: ['tests/**'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
