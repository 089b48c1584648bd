import js from '@eslint/js';
import globals from 'globals';

export default [
  js.configs.recommended,
  { files: ['analysis/**'], languageOptions: { globals: globals.browser } },
  { files: ['tests/**'], languageOptions: { globals: globals.node } },
  {
    rules: {
      eqeqeq: 'error',
      'prefer-const': 'error',
      'no-eval': 'error',
      // Names come from users' programs, and must never be read as markup.
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'srcdoc'].map((property) => ({
          property,
        })),
      ],
    },
  },
];
