// A bundle of its own, which the sandbox process loads when a script first reads or writes YAML.
export { readYaml } from '../src/model/yaml/parse.ts';
export { writeYaml } from '../src/model/yaml/write.ts';
