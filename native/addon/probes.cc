// Kprobes, and uprobes bound to one process. Setting or removing a uprobe waits for every CPU, so each such
// job has its own thread.
#include "addon.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <functional>
#include <thread>
#include <vector>

// BPF_TRACE_UPROBE_MULTI and its part of `union bpf_attr`, which older headers lack.
static const auto UPROBE_MULTI = static_cast<bpf_attach_type>(48);

struct MultiLink {
	__u32 program, target, type, linkFlags;
	const char *path;
	const __u64 *offsets, *counters, *cookies;
	__u32 count, onReturn;
	__s32 pid;
	__u32 padding;
};

struct Probes {
	std::string path;
	int pid, program;
	bool onReturn, together;
	std::vector<__u64> offsets, cookies;
	std::vector<int> links;
	int failure = 0;
};

// Runs `work` off the main thread, then settles the promise with what `finish` returns or throws.
static Napi::Value inBackground(Napi::Env env, std::function<void()> work,
				std::function<Napi::Value(Napi::Env)> finish)
{
	Napi::Promise::Deferred deferred(env);
	auto back = Napi::ThreadSafeFunction::New(env, Napi::Function(), "probes", 0, 1);

	std::thread([=] {
		work();
		back.BlockingCall([=](Napi::Env env, Napi::Function) {
			try {
				deferred.Resolve(finish(env));
			} catch (const Napi::Error &error) {
				deferred.Reject(error.Value());
			}
		});
		back.Release();
	}).detach();
	return deferred.Promise();
}

// These return a link, or -1 with errno set.
static int linkAll(const Probes &probes)
{
	MultiLink link = {};

	link.program = probes.program;
	link.type = UPROBE_MULTI;
	link.path = probes.path.c_str();
	link.offsets = probes.offsets.data();
	link.cookies = probes.cookies.data();
	link.count = probes.offsets.size();
	link.onReturn = probes.onReturn;
	link.pid = probes.pid;
	return syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link));
}

// `source` is "uprobe" or "kprobe". The probe lasts as long as the link.
static int linkEvent(const std::string &source, perf_event_attr event, int pid, int program, __u64 cookie)
{
	bpf_link_create_opts options = {};

	if (!(std::ifstream("/sys/bus/event_source/devices/" + source + "/type") >> event.type)) {
		errno = EOPNOTSUPP;
		return -1;
	}
	event.size = sizeof(event);
	// An event for every process must name a CPU, but its program runs on them all.
	int fd = syscall(SYS_perf_event_open, &event, pid, pid < 0 ? 0 : -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return -1;
	options.sz = sizeof(options);
	options.perf_event.bpf_cookie = cookie;
	int link = bpf_link_create(program, fd, BPF_PERF_EVENT, &options), code = errno;

	close(fd);
	errno = code;
	return link < 0 ? -1 : link;
}

static int linkOne(const Probes &probes, size_t index)
{
	perf_event_attr event = {};

	event.config = probes.onReturn;
	event.uprobe_path = reinterpret_cast<__u64>(probes.path.c_str());
	event.probe_offset = probes.offsets[index];
	return linkEvent("uprobe", event, probes.pid, probes.program, probes.cookies[index]);
}

static Napi::Value attachKprobe(Call call)
{
	std::string function = text(call[1]);
	perf_event_attr event = {};

	event.kprobe_func = reinterpret_cast<__u64>(function.c_str());
	int link = linkEvent("kprobe", event, -1, integer(call[0]), 0);

	return Napi::Number::New(call.Env(), checked(call.Env(), link, "cannot set a kprobe on " + function));
}

static void attach(Probes &probes)
{
	while (probes.links.size() < (probes.together ? 1 : probes.offsets.size())) {
		int link = probes.together ? linkAll(probes) : linkOne(probes, probes.links.size());

		if (link < 0) {
			probes.failure = errno;
			for (int each : probes.links)
				close(each);
			return;
		}
		probes.links.push_back(link);
	}
}

// Both tries name a directory, so neither sets a probe. Kernels that take a negative pid as far as looking it
// up are those that bind a probe to one thread, and not to its process.
static Napi::Value linksProbesTogether(Call call)
{
	bpf_insn nothing[] = {{BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0},
			      {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}};
	bpf_prog_load_opts options = {};

	options.sz = sizeof(options);
	options.expected_attach_type = UPROBE_MULTI;
	int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, nullptr, "GPL", nothing, 2, &options);
	auto failure = [=](int pid) {
		return linkAll({"/", pid, program, false, true, {0}, {0}}) < 0 ? errno : 0;
	};
	bool works = program >= 0 && failure(getpid()) == EBADF && failure(-1) == EINVAL;

	if (program >= 0)
		close(program);
	return Napi::Boolean::New(call.Env(), works);
}

static std::vector<__u64> numbers(Napi::Value value)
{
	Napi::Array list = value.As<Napi::Array>();
	std::vector<__u64> result;

	for (uint32_t i = 0; i < list.Length(); i++)
		result.push_back(list.Get(i).As<Napi::Number>().Int64Value());
	return result;
}

static Napi::Value attachProbes(Call call)
{
	Napi::Object wanted = call[0].As<Napi::Object>();
	auto probes = std::make_shared<Probes>(
		Probes{text(wanted["path"]), integer(wanted["pid"]), integer(wanted["programFd"]),
		       wanted.Get("onReturn").ToBoolean(), wanted.Get("together").ToBoolean(),
		       numbers(wanted["offsets"]), numbers(wanted["cookies"])});

	if (probes->pid <= 0 || probes->offsets.size() != probes->cookies.size())
		throw Napi::RangeError::New(call.Env(), "probes need a process, and a cookie each");
	return inBackground(
		call.Env(), [=] { attach(*probes); },
		[=](Napi::Env env) {
			Napi::Array links = Napi::Array::New(env);

			errno = probes->failure;
			checked(env, -probes->failure, "cannot set a uprobe");
			for (int link : probes->links)
				links[links.Length()] = link;
			return links;
		});
}

static Napi::Value detachProbe(Call call)
{
	int link = integer(call[0]);

	return inBackground(
		call.Env(), [=] { close(link); }, [](Napi::Env env) { return env.Undefined(); });
}

void exportProbes(Napi::Env env, Napi::Object exports)
{
	exports["attachKprobe"] = Napi::Function::New(env, attachKprobe);
	exports["attachProbes"] = Napi::Function::New(env, attachProbes);
	exports["linksProbesTogether"] = Napi::Function::New(env, linksProbesTogether);
	exports["detachProbe"] = Napi::Function::New(env, detachProbe);
}
