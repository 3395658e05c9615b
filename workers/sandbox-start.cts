// Node refuses its own precompiled modules, and ours, while any V8 flag differs from its default, which doubles the time
// that a process and its threads take to start. The heap has its sizes by now, and V8 does not read these flags for it again.
process.getBuiltinModule('node:v8').setFlagsFromString('--max-old-space-size=0 --max-semi-space-size=0');

require('#bundles/sandbox');
