#include "addon.h"

// The distributions' libbpf.a is built for executables, and can reach `stderr` only inside this library.
extern "C" {
extern FILE *__real_stderr;
FILE *__wrap_stderr = __real_stderr;
}

static Napi::Object init(Napi::Env env, Napi::Object exports)
{
	exportObject(env, exports);
	exportDescriptors(env, exports);
	exportFolders(env, exports);
	exportHpack(env, exports);
	exportProbes(env, exports);
	exportRing(env, exports);
	exportSystem(env, exports);
	return exports;
}

NODE_API_MODULE(agentknox, init)
