// Reading a whole folder in one call. Through Node's own calls, a large workspace takes several times as
// long.
#include "addon.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

static std::string name(Napi::Value value)
{
	Napi::Uint8Array array = bytes(value);

	return array.ByteLength() ? std::string((const char *)array.Data(), array.ByteLength()) : "";
}

static Napi::Value openFolder(Call call)
{
	std::string path = name(call[0]);
	open_how how = {O_PATH | O_DIRECTORY | O_CLOEXEC, 0, RESOLVE_NO_SYMLINKS};
	long fd = syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof(how));

	return Napi::Number::New(call.Env(), checked(call.Env(), fd, path));
}

static void describeEntry(Napi::Env env, int folder, const std::string &entry, std::string &listing)
{
	int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
	struct statx found;

	if (statx(folder, entry.c_str(), flags, STATX_BASIC_STATS, &found)) {
		if (errno == ENOENT)
			return;
		// A FUSE mount may refuse. If the folder itself is closed, so is its own name.
		checked(env, statx(folder, ".", flags, STATX_TYPE, &found), entry);
		found.stx_attributes = STATX_ATTR_MOUNT_ROOT;
		found.stx_ino = 0;
	}
	auto add = [&](char before, int64_t number) {
		listing.append(1, before).append(std::to_string(number));
	};
	auto time = [](statx_timestamp at) { return (int64_t)(at.tv_sec * 1000000000ULL + at.tv_nsec); };

	listing += entry;
	add('/', found.stx_mode);
	add('/', !!(found.stx_attributes & STATX_ATTR_MOUNT_ROOT));
	add('/', found.stx_ino);
	if (!S_ISDIR(found.stx_mode)) {
		add('/', found.stx_size);
		add('/', time(found.stx_mtime));
		add('/', time(found.stx_ctime));
	}
	listing += '\0';
}

static Napi::Value listEntry(Call call)
{
	std::string listing;

	describeEntry(call.Env(), integer(call[0]), name(call[1]), listing);
	return Napi::Buffer<char>::Copy(call.Env(), listing.data(), listing.size());
}

static Napi::Value listFolder(Call call)
{
	int folder = integer(call[0]);
	size_t limit = integer(call[1]);
	DIR *stream = fdopendir(checked(call.Env(), openat(folder, ".", O_RDONLY | O_CLOEXEC), "open"));
	std::vector<std::string> names;
	std::string listing;

	checked(call.Env(), stream ? 0 : -1, "fdopendir");
	errno = 0;
	for (dirent *entry; names.size() <= limit && (entry = readdir(stream));)
		if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
			names.emplace_back(entry->d_name);
	int failure = errno;
	closedir(stream);
	errno = failure;
	checked(call.Env(), failure ? -1 : 0, "readdir");
	if (names.size() > limit)
		return call.Env().Undefined();
	std::sort(names.begin(), names.end());
	for (const std::string &entry : names)
		describeEntry(call.Env(), folder, entry, listing);
	return Napi::Buffer<char>::Copy(call.Env(), listing.data(), listing.size());
}

static Napi::Value readStart(Call call)
{
	Napi::Uint8Array into = bytes(call[2]);
	int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	int fd = checked(call.Env(), openat(integer(call[0]), name(call[1]).c_str(), flags), "open");
	size_t size = 0;
	ssize_t got = 0;

	// Unlike `read`, this fails on a pipe that has taken the file's place, and takes nothing out of it.
	while (size < into.ByteLength() &&
	       (got = pread(fd, into.Data() + size, into.ByteLength() - size, size)) > 0)
		size += got;
	int failure = errno;
	close(fd);
	errno = failure;
	checked(call.Env(), got, "read");
	return Napi::Number::New(call.Env(), size);
}

void exportFolders(Napi::Env env, Napi::Object exports)
{
	exports["openFolder"] = Napi::Function::New(env, openFolder);
	exports["listEntry"] = Napi::Function::New(env, listEntry);
	exports["listFolder"] = Napi::Function::New(env, listFolder);
	exports["readStart"] = Napi::Function::New(env, readStart);
}
