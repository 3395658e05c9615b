// The sandbox process loads this when a script first reads or writes YAML. It is CommonJS because the script cannot wait.
module.exports = { ...require('../src/yaml/parse.js'), ...require('../src/yaml/write.js') };
