// System calls that Node does not offer.
#include "addon.h"

#include <signal.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static Napi::Value peerCredentials(Call call)
{
	ucred peer;
	socklen_t size = sizeof(peer);
	Napi::Object result = Napi::Object::New(call.Env());

	checked(call.Env(), getsockopt(integer(call[0]), SOL_SOCKET, SO_PEERCRED, &peer, &size),
		"SO_PEERCRED");
	result["pid"] = peer.pid;
	result["uid"] = peer.uid;
	result["gid"] = peer.gid;
	return result;
}

static Napi::Value tryLock(Call call)
{
	int result = flock(integer(call[0]), LOCK_EX | LOCK_NB);

	if (result && errno != EWOULDBLOCK)
		checked(call.Env(), result, "flock");
	return Napi::Boolean::New(call.Env(), !result);
}

static Napi::Value openProcess(Call call)
{
	int fd = syscall(SYS_pidfd_open, integer(call[0]), 0);

	if (fd < 0 && (errno == ESRCH || errno == EINVAL || errno == ENOENT))
		return call.Env().Undefined();
	return Napi::Number::New(call.Env(), checked(call.Env(), fd, "pidfd_open"));
}

static void signalProcess(Call call)
{
	long result = syscall(SYS_pidfd_send_signal, integer(call[0]), integer(call[1]), nullptr, 0);

	if (result && errno != ESRCH)
		checked(call.Env(), result, "pidfd_send_signal");
}

static Napi::Value takeDescriptor(Call call)
{
	int fd = syscall(SYS_pidfd_getfd, integer(call[0]), integer(call[1]), 0);

	if (fd < 0 && (errno == ESRCH || errno == EBADF))
		return call.Env().Undefined();
	return Napi::Number::New(call.Env(), checked(call.Env(), fd, "pidfd_getfd"));
}

static Napi::Value hangUp(Call call)
{
	bool exact;
	uint64_t wanted = call[2].As<Napi::BigInt>().Uint64Value(&exact), cookie = 0;
	socklen_t size = sizeof(cookie);
	// A close then resets the connection, in place of waiting for bytes that may never leave.
	linger abort = {1, 0};
	int fd = syscall(SYS_pidfd_getfd, integer(call[0]), integer(call[1]), 0);

	if (fd < 0 && (errno == ESRCH || errno == EBADF))
		return Napi::Boolean::New(call.Env(), false);
	checked(call.Env(), fd, "pidfd_getfd");
	bool found = !getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &size) && cookie == wanted;
	if (found) {
		setsockopt(fd, SOL_SOCKET, SO_LINGER, &abort, sizeof(abort));
		shutdown(fd, SHUT_RDWR);
	}
	close(fd);
	return Napi::Boolean::New(call.Env(), found);
}

// Has TCP send what the socket holds now, and not when its timer next runs out. Setting this option does
// that.
static void pushSocket(Call call)
{
	int corked = 0;
	socklen_t size = sizeof(corked);

	if (!getsockopt(integer(call[0]), IPPROTO_TCP, TCP_CORK, &corked, &size) && !corked)
		setsockopt(integer(call[0]), IPPROTO_TCP, TCP_CORK, &corked, size);
}

static void setUserIds(Call call)
{
	uid_t outer = call[0].As<Napi::Number>().Uint32Value();

	checked(call.Env(), setresuid(outer, call[1].As<Napi::Number>().Uint32Value(), outer), "setresuid");
}

static void mountBpffs(Call call)
{
	int result =
		mount("bpf", text(call[0]).c_str(), "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=0700");

	checked(call.Env(), result, "cannot mount bpffs at " + text(call[0]));
}

static void unmount(Call call)
{
	checked(call.Env(), umount2(text(call[0]).c_str(), MNT_DETACH), "cannot unmount " + text(call[0]));
}

static Napi::Value addressOf(Call call)
{
	return Napi::BigInt::New(call.Env(), reinterpret_cast<uint64_t>(bytes(call[0]).Data()));
}

void exportSystem(Napi::Env env, Napi::Object exports)
{
	exports["addressOf"] = Napi::Function::New(env, addressOf);
	exports["peerCredentials"] = Napi::Function::New(env, peerCredentials);
	exports["tryLock"] = Napi::Function::New(env, tryLock);
	exports["openProcess"] = Napi::Function::New(env, openProcess);
	exports["signalProcess"] = Napi::Function::New(env, signalProcess);
	exports["takeDescriptor"] = Napi::Function::New(env, takeDescriptor);
	exports["hangUp"] = Napi::Function::New(env, hangUp);
	exports["pushSocket"] = Napi::Function::New(env, pushSocket);
	exports["setUserIds"] = Napi::Function::New(env, setUserIds);
	exports["mountBpffs"] = Napi::Function::New(env, mountBpffs);
	exports["unmount"] = Napi::Function::New(env, unmount);
}
