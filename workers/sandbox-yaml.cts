// The sandbox process loads this when a script first reads or writes YAML. It is CommonJS because the script cannot wait.
module.exports = { ...require('../src/model/yaml/parse.js'), ...require('../src/model/yaml/write.js') };
