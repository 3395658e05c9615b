// The benchmark's peer: a Lua policy over a PodList, on gopher-lua.
//
//	peer fresh|reused POLICY.lua PODS.json
//
// With "fresh" each object gets a new state, as in Sveltos. It prints the matches, and the processor time that judging
// the parsed objects took.
package main

import (
	"encoding/json"
	"os"
	"syscall"

	lua "github.com/yuin/gopher-lua"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func cpuMicros() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1000
}

func toLua(value interface{}) lua.LValue {
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case float64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	case []interface{}:
		table := &lua.LTable{Metatable: lua.LNil}
		for _, item := range value {
			table.Append(toLua(item))
		}
		return table
	case map[string]interface{}:
		table := &lua.LTable{Metatable: lua.LNil}
		for key, field := range value {
			table.RawSetString(key, toLua(field))
		}
		return table
	}
	return lua.LNil
}

func load(script string) *lua.LState {
	state := lua.NewState()
	check(state.DoString(script))
	return state
}

func judge(state *lua.LState, pod map[string]interface{}) (matching bool, message string) {
	object := toLua(pod)
	state.SetGlobal("obj", object)
	check(state.CallByParam(lua.P{Fn: state.GetGlobal("evaluate"), NRet: 1, Protect: true}, object))
	verdict := state.CheckTable(-1)
	state.Pop(1)
	return lua.LVAsBool(verdict.RawGetString("matching")), lua.LVAsString(verdict.RawGetString("message"))
}

func main() {
	fresh := os.Args[1] == "fresh"
	script, err := os.ReadFile(os.Args[2])
	check(err)
	text, err := os.ReadFile(os.Args[3])
	check(err)
	var list struct{ Items []map[string]interface{} }
	check(json.Unmarshal(text, &list))

	matches := []map[string]interface{}{}
	state := load(string(script))
	started := cpuMicros()
	for _, pod := range list.Items {
		if fresh {
			state.Close()
			state = load(string(script))
		}
		if matching, message := judge(state, pod); matching {
			name := pod["metadata"].(map[string]interface{})["name"]
			matches = append(matches, map[string]interface{}{"name": name, "message": message})
		}
	}
	micros := (cpuMicros() - started) / float64(len(list.Items))
	check(json.NewEncoder(os.Stdout).Encode(map[string]interface{}{"micros": micros, "matches": matches}))
}
