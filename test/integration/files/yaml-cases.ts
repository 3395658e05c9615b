// Inputs for the comparison with kubectl, which supplies the expected values.
// In a whole file, § stands for an object's apiVersion, kind and metadata in YAML, and ¶ for the same in JSON.

/** Fields of an object that both read. */
// biome-ignore format: a table
export const READABLE_FIELDS = [
  // Numbers, booleans and other plain scalars
  'v: 0644', 'v: 0o17', 'v: 0O17', 'v: -017', 'v: +017', 'v: 089', 'v: 0x1F', 'v: 0X1F', 'v: -0x1F', 'v: +0x1F',
  'v: 0b11', 'v: 0B11', 'v: -0b11', 'v: 0b-11', 'v: 0b+11', 'v: 0x_1F', 'v: 0_7', 'v: 1_000', 'v: 1__0', 'v: 1_',
  'v: _1', 'v: 1e3', 'v: 1E+3', 'v: 1e-3', 'v: 1.e3', 'v: .5', 'v: -.5', 'v: +.5', 'v: ._5', 'v: .5_5', 'v: 1_0.5',
  'v: 5.', 'v: -0', 'v: -0.0', 'v: 0.0', 'v: 1.0', 'v: 1.50', 'v: 00', 'v: 0.1e1', 'v: 1e21', 'v: 1e400',
  'v: 12e45678', 'v: 1e-400', 'v: 0x1p3', 'v: 0x', 'v: 0b2', 'v: 0o8', 'v: .', 'v: +', 'v: --', 'v: +-1', 'v: 1e',
  'v: e3', 'v: 9007199254740993', 'v: -9007199254740993', 'v: 9223372036854775807', 'v: 9223372036854775808',
  'v: -9223372036854775808', 'v: -9223372036854775809', 'v: 18446744073709551615', 'v: 18446744073709551616',
  'v: +18446744073709551615', 'v: 0xFFFFFFFFFFFFFFFF', 'v: 0x10000000000000000', 'v: -0xFFFFFFFFFFFFFFFF',
  'v: 01777777777777777777777', 'v: 02777777777777777777777', 'v: yes', 'v: Y', 'v: n', 'v: off', 'v: OFF', 'v: oFF',
  'v: yEs', 'v: True', 'v: TRUE', 'v: tRUE', 'v: ~', 'v: null', 'v: Null', 'v: NULL', 'v: nULL', 'v: .Nan', 'v: inf',
  'v: NaN', 'v: Infinity', 'v: +inf', 'v: 1:30', 'v: 190:20:30.15', 'v: 1.2.3', 'v: 2026-01-02', 'v: 2026-1-2',
  'v: 2026-01-02T03:04:05Z', 'v: 2001-12-14t21:59:43.10-05:00', 'v: =', 'v: <<', 'v: 1,000', 'v: 50%', 'v: a#b',
  'v: a:b', 'v: :a', 'v: ?a', 'v: -a', 'v: a]', 'v: a,', 'v: http://x/y?z=1#f', 'v: 100m', 'v: 1Gi', 'v: 1e3m',
  // Tags
  'v: !!str 1', 'v: !!int "1"', 'v: !!float 1', 'v: !!float "1e3"', 'v: !!bool yes', 'v: !!null ""', 'v: !!null',
  'v: !!str', 'v: !!map', 'v: !!seq', 'v: !!binary aGk=', 'v: !!binary |\n  aG\n  k=', 'v: !!binary /w==',
  'v: !vault 12', 'v: !vault', 'v: !Ref {a: 1}', 'v: !Sub [1]', 'v: ! 12', 'v: ! "12"', 'v: ! yes',
  'v: !!timestamp 2026-01-02', 'v: !!timestamp 2026-01-02T03:04:05.10+01:00', 'v: !!set {a, b}', 'v: !!omap [a: 1]',
  'v: !!pairs [a: 1]', 'v: !!map {a: 1}', 'v: !!seq [1]', 'v: !!str {a: 1}', 'v: !!str [1]', 'v: !!int [1]',
  'v: !!map [1]', 'v: !!seq {a: 1}', 'v: !!map x', 'v: !!seq x', 'v: !<tag:yaml.org,2002:str> 1', 'v: !<x> 1',
  'v: !!merge x', 'v: !!value =', 'v: !!python/none ""', 'v: !a%20b 1', 'v: !important stuff', 'v: !!str &a 1\nw: *a',
  'v: &a !!str 1\nw: *a', 'v: !x null', 'v: !x ~', 'v: "null"', 'v: "~"', 'v: !!str null', 'v: !!str ~',
  'v: |-\n  null',
  // Merges
  'v:\n  a: 1\n  <<: {a: 2}', 'v:\n  <<: {a: 2}\n  a: 1', 'v:\n  <<: [{a: 1}, {a: 2, b: 2}]',
  'v:\n  a: 0\n  <<: [{a: 1}, {a: 2, b: 2}]\n  b: 3', 'v:\n  <<: {a: 1}\n  <<: {a: 2}',
  'v:\n  <<: {a: 1}\n  a: 3\n  <<: {a: 2}', 'b: &b {a: 1, c: {x: 1}}\nv: {c: {y: 1}, <<: *b}',
  'b: &b {a: 1}\nc: &c {a: 2, <<: *b}\nv: {a: 3, <<: *c}', 'v: {<<: []}', 'v: {<<: {}}', 'v: {"<<": {a: 1}}',
  "v: {'<<': 1}", 'v: {!!merge <<: {a: 1}}', 'v: {!!merge "<<": {a: 1}}', 'v: {!!merge x: {a: 1}}',
  'v: {!!str <<: {a: 1}}', 'v: {! <<: {a: 1}}', 'v: {! "<<": {a: 1}}', 'v: {!x <<: {a: 1}}',
  'm: &m <<\nv: {*m : {a: 1}}', 'v:\n  ? <<\n  : {a: 1}', 'v: [<<: {a: 1}]', 'v: [<<]', 'v: {a: 1, <<: {a: null}}',
  'v: {a: {x: 1}, <<: {a: {y: 1}}}', 'v: {<<: {__proto__: {a: 1}}}', 'v: {<<: &x {a: 1}}\nw: *x',
  'v: {<<: &x [{a: 1}]}\nw: *x', 'v: {&m <<: {a: 1}}', 'v: {<<: !x {a: 1}}',
  // Anchors and aliases
  'a: &n x\n*n : enabled', 'a: &n x\nv:\n  ? *n\n  : 1', 'a: &n 1\nb: &n 2\nv: *n', '&k key: 1\nv: *k', 'v: &a\nw: *a',
  'v: &a-b_c 1\nw: *a-b_c', 'v: [&a 1,*a]', 'a: &a 1\nv: *a #c', 'v: &a\n  b: 1\nw: *a', 'v: &a\n- 1\nw: *a',
  'v:\n  &a b: 1\nw: *a', 'v:\n- &a b: 1\nw: *a', 'v: &a\n  &b c: 1\nw: [*a, *b]', 'v: &a |\n  x\nw: *a',
  'v:\n  &a\n  b: 1\nw: *a',
  // Keys
  'v: {1: a}', 'v: {0x10: a}', 'v: {1.0: a}', 'v: {1.10: a}', 'v: {1e3: a}',
  'v: {1e6: a, 1e7: b, 1e20: c, 1e21: d, 123456.0: e,1234567.0: f}', 'v: {0.1: a, 0.0001: b, 0.00001: c, -0.0: d}',
  'v: {3.14159265358979: a}', 'v: {16777217.0: a}', 'v: {1e39: a}', 'v: {.inf: a, -.inf: b, .nan: c}',
  'v: {on: a, n: b}', 'v: {"null": a}', 'v: {2026-01-02: a}', 'v: {9223372036854775807: a}',
  'v: {18446744073709551616: a}', 'v: {"": a}', 'v: {!!binary aGk=: a}', 'v: {!!float 1: a}',
  'v: {__proto__: a, constructor: b, toString: c}', 'v: {"[object Object]": 1}', 'v: {a: 1, a: 2}',
  'v: {a: {x: 1}, a: {y: 1}}', 'v:\n  ? a\n  : 1', 'v:\n  ? a\n  ? b', 'v:\n  ? |\n    a\n  : 1', 'v:\n  a b: 1',
  'v:\n  a : 1', 'v:\n  "a" : 1', 'v:\n  a:1', 'v: {=: 1}', 'v:\n  -a: 1\n  ?b: 2\n  :c: 3', 'v:\n  -: 1',
  'v:\n  ? a\n  :b: 1',
  // Flow collections
  'v: {-: 1}', 'v: [? a]', 'v: [? a: 1]', 'v: {a:1}', 'v: {"a":1}', 'v: {"a":[1]}', 'v: ["a":1]', 'v: [a: 1]',
  'v: [a:b]', 'v: [80:80]', 'v: {a, b}', 'v: [a,]', 'v: {a: 1,}', 'v: [a b]', 'v: [a\n  b]', 'v: [\na,\nb\n]',
  'v:\n  w: [\n  a,\n  b\n  ]', 'v:\n  w: {\na: 1\n}', 'v: {a:\n  1}', 'v: [a, # c\n  b]', 'v: [a,# c\n  b]',
  'v: [a#c]', 'v: [#c\n  a]', 'v: [a]#c', 'v: ["a"#c\n  ]', 'v: [a|b, a>b]', 'v: [\n\ta\n]', 'v: {\n\t"a": 1\n}',
  // Comments
  'v: | # note\n  x\n', 'v: "a"#c', "v: 'a'#c", 'v: a #c', 'v: #c\n  a', 'v: a\n#c\nw: 1', 'v: |\n  a\n #c\nw: 1',
  'v:\n- #c\n  a', 'v: a // c',
  // Quotes and characters
  'v: "\\0\\a\\b\\t\\n\\v\\f\\r\\e\\ \\"\\\\\\N\\_\\L\\P"', 'v: "\\\t"', 'v: "\\x41\\xe9\\u00e9\\U0001F600"',
  "v: 'it''s'", "v: 'a\\'", "v:\n  b: 'one\ntwo'", 'v:\n  b: "one\ntwo"', 'v:\n  b: "one\n"', 'v: "a\\\n  b"',
  'v: "a \\\n  \\ b"', 'v: "a\n\n  b"', 'v: "a  \n  b"', 'v: "a\n\tb"', 'v: "a\n# b"', 'v: "a\tb"', 'v: "a\u2028b"',
  'v: a\u00a0', 'v: \u00a0a', 'v: a\ufeffb', 'v: 😀', 'v: \ufffd', 'v: a\rw: 1', 'v: "a\r\n  b"\r\n',
  // Block scalars
  'v: |\n  a', 'v: |\n  a\n', 'v: |+\n  a\n\n', 'v: |+\n  a', 'v: |-\n  a\n\n', 'v: >\n  a\n  b\n\n  c\n   d\n  e\n',
  'v: |2\n    a\n', 'v: |2-\n    a\n', 'v: |-2\n    a\n', 'v: |\nw: 1', 'v: |+\n\nw: 1', 'v: |', 'v: |\n\n  a\n',
  'v: |\n  a\n    \n', 'v: |\n  a\n  \t\n  b\n', 'v:\n  |\n  a\n', 'v:\n- |\n a\n', 'v:\n- |1\n  a\n',
  'v:\n- a: |1\n    b\n', 'v:\n  - |2\n     a\n', 'v: |\n  ---\n  a\n', 'v: |\r\n  a\r\n  b\r\n', 'v: >\n  a \n  b\n',
  'v: >\n\n  a\n', 'v: >+\n  a\n\n# c\n', 'v: |\n   \nw: 1', 'v: |\n    \n  # c\nw: 1',
  // Tabs and indentation
  'v:\ta', 'v: a\t', 'v: a\tb', 'v: a\t# c', 'v: 1\n  \t\nw: 1', 'v: a\n  \tb', 'v\t: a', 'v:\t\n  a: 1',
  'v:\t# c\n  a: 1', 'v:\t[a]', 'v:\t|\n  a\n', 'v:\n  a:\t1\n  b:\t2', 'v:\n- a\n- b', 'v:\n- - a\n  - b',
  'v:\n-\n- a', 'v:\n-', 'v: a\n  b', 'v: a\n  - b', 'v:\n  a\n  b', 'v:\n  ? a\n  b: 1',
];

/** Whole files that both read. */
// biome-ignore format: a table
export const READABLE_FILES = [
  '§---# note\n§', '§--- # note\n§', '§---\t\n§', '§---\r\n§', '§...\n', '§...\n---\n§', '§... # c\n',
  '---\n---\n§---\n', '# c\n---\n§---\n# c\n', '§---\nnull\n', '§---\n~\n---\n§', '§v: |\n  a\n---\n§',
  '§v: |+\n  a\n\n---\n§', '\ufeff§', '\ufeff---\n§', '\ufeff# c\n§', '§---\n\ufeff§',
  '{¶}', '{¶,}\n', '{¶, "v": [1,]}', '{¶, "v": 1 // c\n}',
  '{¶ # c\n}', '{¶} # c\n', '{¶}\n# c\n', '# c\n{¶}', "{¶, 'v': 'a'}", '{¶, v: yes}', '{¶, "v": 0644}', '{¶, "v": .5}',
  '{¶, "v": NaN}', '{¶, "v": True}', '{¶, "v": "a\nb"}', '{¶, "v": "a\tb"}', '{¶, "v": "\\/"}', '{¶, "v": "\\x41"}',
  '{¶, "v": "\\ud83d\\ude00"}', '{¶, "v": 1, "v": 2}', '{¶, "v": 1.0}', '{¶, "v": {"<<": {"a": 1}}}',
  '{¶, "v": [1 2]}', '{¶, "v": [1\n2]}', '{¶, "v": }', '{¶, "v"}', '{¶,\n\t"v": 1,\n}', '{¶}{¶}', '{¶}\n{¶}\n',
  '{¶}\n---\n{¶}', '{¶,}\n---\n{¶,}', '{¶}\n---\n§', '{¶}\n§', '{¶}\n{¶,}', '\ufeff{¶}', '\ufeff{¶,}',
  '{v: 0644, ¶}', '{¶, "v": "\\/"}\n---\n{¶}',
];

/** Fields that both refuse. */
// biome-ignore format: a table
export const BROKEN_FIELDS = [
  'v: -', 'v: .inf', 'v: -.Inf', 'v: .nan', 'v: .NaN', 'v: @a', 'v: %a', 'v: ,a', 'v: ]a', 'v: }a', 'v: !!int 1.5',
  'v: !!bool 1', 'v: !!null x', 'v: !!int', 'v: !!binary aGk', 'v: !!binary "@@"', 'v: !e!x 1', 'v: !a!b!c 1',
  'v: {<<: 1}', 'v: {<<: }', 'v:\n  <<:\n  a: 1', 'v: {<<: [1]}', 'v: {<<: [[{a: 1}]]}', 'v: &v {a: 1, <<: *v}',
  'v: *n', 'v: &a [*a]', 'v: &a: 1', 'v: &a,b', 'v: & 1', 'v: *', 'v: &a &b 1', 'a: &a 1\nv: &b *a',
  'a: &a 1\nv: *a#c', 'v:\n&a\n- 1', 'v: {~: a}', 'v: {null: a}', 'v: {: a}', 'v:\n  : a', 'v:\n  ? \n  : a',
  'v: {[a]: b}', 'v: {{a: 1}: b}', 'v: {{ .Values.x }}', 'v:\n  "a":1', 'v: [ - ]', 'v: [a, -\n  ]', 'v: [?]',
  'v: [:]', 'v: [a,,b]', 'v: [,]', 'v: {,}', 'v: {a\n  : 1}', 'v: {"a"\n  : 1}', 'v: [a] b', 'v: [a]]', 'v: [a',
  'v: {a: 1 b: 2}', 'v: [|]', 'v: [*]', 'v: [[a]: 1]', 'v: {a: b: c}', 'v: [a\n\tb]', 'v: [a,\n%b]', 'v: [a,\n...\n]',
  'v:#c', 'v: a\n  #c\n  b', 'v: |\n  a\n#c\n  b', 'v:\n-#c', 'v: "\\d"', 'v: "\\x4"', 'v: "\\."', 'v: "a\n...\n"',
  'v: "a" b', 'v: "a""b"', 'v: "\u001b"', 'v: a\u001b', 'v:\u00a0a', 'v: |0\n a\n', 'v: |\n    \n  a\n', 'v: |\n\ta\n',
  'v: |\n  a\n\tb\n', 'v: | a', 'v:\n\ta: 1', 'v:\n- \ta: 1', 'v: - a', 'v: a: b', 'v: a:', 'v:\n  a: 1\n b: 2',
  'v:\n  - a\n  b: 1', 'v: a\n  b: 1', 'v:\n"a"', 'v:\n[a]', 'v:\n  w:\n  [a]', 'v:\n  w:\n  "a"\n  x: 1',
  'v:\n  w:\n  a\n  x: 1', 'v:\n-\na', 'v: `a`', 'v: ? a', 'v: "a"\n  w: 1', 'v: [a]\n w: 1',
];

/** Whole files that both refuse. */
// biome-ignore format: a table
export const BROKEN_FILES = [
  '§----\n§', '§---x: 1\n', '§...# c\n', '§v: &a 1\n---\n§v: *a', '§v: "a\n---\nb"', '§\u0000', '§\u001a',
  '{¶ /* c */}', '{¶, "v": ["a" "b"]}', '{¶},', '{¶}}', '{¶}\nError from server', '{¶}\nError from server: x', '{¶',
];

/** Fields that only kubectl reads, the cause that our message names, and the same value as the message says to write it. */
export const UNSUPPORTED_FIELDS: [field: string, cause: string, rewritten: string][] = [
  ['a: &n x\n*n: enabled', 'an alias as a key', 'a: &n x\n*n : enabled'],
  ['a: &n x\nv: {*n: 1}', 'an alias as a key', 'a: &n x\nv: {*n : 1}'],
  ['v: [apply, -f, -]', 'a lone dash', 'v: [apply, -f, "-"]'],
  ['v: {a: -, b: 1}', 'a lone dash', 'v: {a: "-", b: 1}'],
  ['v: |# note\n  x\n', 'a comment directly after | or >', 'v: | # note\n  x\n'],
  ['v: >-# note\n  x\n', 'a comment directly after | or >', 'v: >- # note\n  x\n'],
  ['v: "echo \\\'hi\\\'"', "the escape \\'", 'v: "echo \'hi\'"'],
  ['v:\n|\n  a\n', '| or > on a line of its own', 'v: |\n  a\n'],
  ['v: [a\nb]', 'a line that is not indented enough', 'v: [a\n  b]'],
  ['v: [a:, b]', 'a colon directly before a comma', 'v: ["a:", b]'],
  ['v: {a:}', 'a colon directly before a comma or a closing bracket', 'v: {"a:": }'],
  ['v: {a: b:}', 'a colon directly before a comma or a closing bracket', 'v: {a: "b:"}'],
  ['v:\n- args:\n  -\n- name: b', 'an empty last item', 'v:\n- args:\n  - null\n- name: b'],
  ['v: [?a]', 'starts with ?', 'v: [? a]'],
  ['v: "a\\\n\n  b"', 'an empty line after a backslash', 'v: "a\\nb"'],
  ['v: !!str\n  0644', 'a tag on the line above', 'v: !!str 0644'],
  ['v: !', 'a lone !', 'v: ""'],
  ['v: [!a, b]', 'a bad tag', 'v: [!a b]'],
  ['v: &a:b', 'an anchor with : or ?', 'v: &a :b'],
  ['a: &n {b: &n 1}\nv: *n', 'used again inside its own value', 'a: &m {b: &n 1}\nv: *n'],
  ['v: a # note\u2028w: 1', 'U+2028', 'v: a # note\nw: 1'],
  ['v: |\n  a\u2029  b\n', 'U+2029', 'v: "a\\u2029b\\n"'],
  ['v: "a\u0085b"', 'U+0085', 'v: "a b"'],
  ['v: |\r\r\n  a\r\r\n  b\r\r\n', 'CR CR LF', 'v: |\r\n  a\r\n  b\r\n'],
  ['v: "a\n\ufeffb"', 'a byte order mark', 'v: "a \\ufeffb"'],
];
