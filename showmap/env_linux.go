package showmap

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// startLimit returns how long a program may take to get ready for input.
// As in AFL, that is ten timeouts unless AFL_FORKSRV_INIT_TMOUT says otherwise.
func (l *limits) startLimit() time.Duration {
	if ms, ok := envInt("AFL_FORKSRV_INIT_TMOUT"); ok && ms > 0 {
		return time.Duration(ms) * time.Millisecond
	}
	return 10 * min(max(l.timeout(), time.Second), time.Hour)
}

func envInt(name string) (int, bool) {
	n, err := strconv.ParseInt(os.Getenv(name), 10, 32)
	return int(n), err == nil
}

// preload returns the libraries that the loader is to put into the program.
func preload() string {
	return strings.Trim(os.Getenv("AFL_PRELOAD")+":"+os.Getenv("LD_PRELOAD"), ":")
}

// withheld lists variables that would change the protocol or the edge ids.
var withheld = []string{
	"AFL_OLD_FORKSERVER", "AFL_CHILD_SYNC_SHM", "AFL_INST_RATIO", "AFL_DUMP_MAP_SIZE", "AFL_DISABLE_LLVM_INSTRUMENTATION",
}

// environ returns our environment as a program should inherit it, followed by
// extra. Of two settings of one variable, os/exec passes on the later.
func environ(extra ...string) []string {
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return strings.HasPrefix(name, "__AFL_") || slices.Contains(withheld, name)
	})
	if libraries := preload(); libraries != "" {
		env = append(env, "LD_PRELOAD="+libraries)
	}
	if os.Getenv("LD_BIND_LAZY") == "" {
		// Symbols are then resolved once, not in every child.
		env = append(env, "LD_BIND_NOW=1")
	}
	return append(env, extra...)
}

// Exit statuses that stand for a sanitizer's report.
const (
	exitLSan = 23
	exitMSan = 86
)

// Sanitizer defaults for each engine, by variable. They are those under which
// its fuzzer judges inputs, less the costly parts of a report.
var (
	aflSanitizers = func() map[string]string {
		const common = "symbolize=0 allocator_may_return_null=1 " +
			"handle_segv=0 handle_sigbus=0 handle_abort=0 handle_sigfpe=0 handle_sigill=0 "
		return map[string]string{
			"ASAN_OPTIONS":  common + "detect_leaks=0 detect_odr_violation=0 malloc_context_size=0",
			"UBSAN_OPTIONS": common + "halt_on_error=1 malloc_context_size=0",
			"MSAN_OPTIONS":  common + "exit_code=86 msan_track_origins=0",
			"LSAN_OPTIONS":  "symbolize=0 exitcode=23 fast_unwind_on_malloc=0 print_suppressions=0",
		}
	}()
	libFuzzerSanitizers = map[string]string{
		"ASAN_OPTIONS":  "symbolize=0 detect_leaks=0 malloc_context_size=0",
		"UBSAN_OPTIONS": "symbolize=0",
		"MSAN_OPTIONS":  "symbolize=0",
	}
)

// sanitizerEnv joins defaults with the user's options, which win, except that
// a report always aborts: otherwise it could pass for a normal exit.
//
// One runtime reads several of the variables, so a default gives way to the
// user's choice in any of them.
func sanitizerEnv(defaults map[string]string) (env []string) {
	chosen := make(map[string]bool)
	for variable := range defaults {
		for _, option := range strings.FieldsFunc(os.Getenv(variable), func(r rune) bool { return strings.ContainsRune(":, \t\n", r) }) {
			name, _, _ := strings.Cut(option, "=")
			chosen[name] = true
		}
	}
	for variable, list := range defaults {
		options := slices.DeleteFunc(strings.Fields(list), func(option string) bool {
			name, _, _ := strings.Cut(option, "=")
			return chosen[name]
		})
		if own := os.Getenv(variable); own != "" {
			options = append(options, own)
		}
		env = append(env, variable+"="+strings.Join(append(options, "abort_on_error=1"), ":"))
	}
	slices.Sort(env)
	return env
}
