// Reading a ring buffer.
#include "addon.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

using Deferred = Napi::Promise::Deferred;

// Waits for a ring on a thread of its own, so that the event loop never blocks on it.
class Waiter
{
public:
	Waiter(Napi::Env env, int ring)
	{
		int ends[2];

		checked(env, pipe2(ends, O_CLOEXEC), "cannot wait for a ring buffer");
		requests = ends[1];
		std::thread(serve, ring, ends[0], Answers::New(env, "ring", 0, 1)).detach();
	}

	// The thread sees the pipe hang up, answers what is pending, and ends.
	~Waiter()
	{
		close(requests);
	}

	void resolveWhenReadable(Deferred deferred, int timeout, bool stalled)
	{
		Request request = {new Deferred(deferred), timeout, stalled};

		checked(deferred.Env(), write(requests, &request, sizeof(request)),
			"cannot wait for a ring buffer");
	}

private:
	struct Request {
		Deferred *deferred;
		int timeout;
		bool stalled;
	};

	static void resolve(Napi::Env env, Napi::Function, std::nullptr_t *, Deferred *deferred)
	{
		if (env)
			deferred->Resolve(env.Undefined());
		delete deferred;
	}

	using Answers = Napi::TypedThreadSafeFunction<std::nullptr_t, Deferred, resolve>;

	int requests;

	static void serve(int ring, int requests, Answers answers)
	{
		for (Request request; TEMP_FAILURE_RETRY(read(requests, &request, sizeof(request))) > 0;) {
			pollfd wanted[] = {{ring, POLLIN, 0}, {requests, 0, 0}};

			// A record that is still being written counts as readable, and its writer may need
			// this processor.
			if (request.stalled)
				usleep(50);
			poll(wanted, 2, request.timeout);
			answers.NonBlockingCall(request.deferred);
		}
		close(requests);
		answers.Release();
	}
};

// libbpf would keep each ring mapped whole and twice over, which would double the daemon's resident size.
// This maps only what it is about to read.
class Ring : public Napi::ObjectWrap<Ring>
{
public:
	explicit Ring(Call call) : ObjectWrap(call), fd(integer(call[0])), size(describe(call).max_entries)
	{
		consumer = map(call.Env(), 0, PAGE, PROT_READ | PROT_WRITE);
		producer = map(call.Env(), PAGE, PAGE, PROT_READ);
	}

	Napi::Value take(Call call)
	{
		taken.clear();
		if (consumer)
			consume(call.Env(), integer(call[0]));
		return Napi::Buffer<char>::Copy(call.Env(), taken.data(), taken.size());
	}

	Napi::Value readable(Call call)
	{
		Deferred deferred(call.Env());

		if (consumer && !waiter)
			waiter.emplace(call.Env(), fd);
		if (waiter)
			waiter->resolveWhenReadable(deferred, integer(call[0]), stalled);
		else
			deferred.Resolve(call.Env().Undefined());
		return deferred.Promise();
	}

	void close(Call)
	{
		waiter.reset();
		consumer.reset();
		producer.reset();
	}

private:
	using Mapping = std::shared_ptr<char>;
	// arm64 kernels are built with pages of 4, 16 or 64 KiB.
	static inline const size_t PAGE = sysconf(_SC_PAGESIZE);

	int fd;
	size_t size;
	Mapping consumer, producer;
	std::optional<Waiter> waiter;
	std::vector<char> taken;
	bool stalled = false;

	Mapping map(Napi::Env env, size_t offset, size_t length, int access)
	{
		void *address = mmap(nullptr, length, access, MAP_SHARED, fd, offset);

		checked(env, address == MAP_FAILED ? -1 : 0, "cannot map a ring buffer");
		return {static_cast<char *>(address), [length](char *start) { munmap(start, length); }};
	}

	void consume(Napi::Env env, size_t limit)
	{
		auto *position = reinterpret_cast<__u64 *>(consumer.get());
		__u64 at = *position, first = at - at % PAGE;
		__u64 produced = __atomic_load_n(reinterpret_cast<__u64 *>(producer.get()), __ATOMIC_ACQUIRE);
		// Twice the limit leaves room for the headers and for the record that reaches it.
		__u64 end = std::min(produced, at + 2 * limit);

		if (at == end)
			return;
		// The kernel lays the data out twice in a row, so a window may run past the ring's end.
		Mapping window = map(env, 2 * PAGE + first % size, end - first, PROT_READ);

		while (at < end && taken.size() < limit) {
			char *record = window.get() + (at - first);
			__u32 header = __atomic_load_n(reinterpret_cast<__u32 *>(record), __ATOMIC_ACQUIRE);
			__u32 length = header & ~BPF_RINGBUF_DISCARD_BIT;
			__u64 next = at + (BPF_RINGBUF_HDR_SZ + length + 7) / 8 * 8;

			stalled = header & BPF_RINGBUF_BUSY_BIT;
			if (stalled || next > end)
				break;
			record += BPF_RINGBUF_HDR_SZ;
			if (header == length)
				taken.insert(taken.end(), record, record + length);
			at = next;
		}
		// A full barrier, so that a producer either sees this position and wakes us, or is seen by
		// poll.
		__atomic_store_n(position, at, __ATOMIC_SEQ_CST);
	}
};

void exportRing(Napi::Env env, Napi::Object exports)
{
	exports["Ring"] = Ring::DefineClass(env, "Ring",
					    {Ring::InstanceMethod("take", &Ring::take),
					     Ring::InstanceMethod("readable", &Ring::readable),
					     Ring::InstanceMethod("close", &Ring::close)});
}
