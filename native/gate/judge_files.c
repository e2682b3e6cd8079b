/* Calls that name files. One that the kernel is bound to fail goes on unasked, so that it raises no alert. */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "calls.h"
#include "privileges.h"
#include "resolve.h"
#include "shared/tables.h"

static int directory_of(const struct caller *caller, const struct call *call)
{
	return argument(caller, call, 'd', AT_FDCWD);
}

static unsigned flags_of(const struct caller *caller, const struct call *call)
{
	return argument(caller, call, 'f', call->value);
}

static unsigned lookup_for(unsigned at_flags)
{
	return (at_flags & AT_SYMLINK_NOFOLLOW ? 0 : FOLLOW) | (at_flags & AT_EMPTY_PATH ? MAY_BE_EMPTY : 0);
}

static int find_subject(struct caller *caller, const struct call *call, unsigned lookup, struct found *found)
{
	if (!strchr(call->shape, 'p'))
		return resolve(caller, directory_of(caller, call), "", MAY_BE_EMPTY, found);
	return resolve_at(caller, directory_of(caller, call), argument(caller, call, 'p', 0), lookup, found);
}

static int find_target(struct caller *caller, const struct call *call, struct found *found)
{
	return resolve_at(caller, argument(caller, call, 'D', AT_FDCWD), argument(caller, call, 'P', 0),
			  ENTRY | MAY_BE_NEW, found);
}

static bool exists(const struct found *found)
{
	return !*found->name;
}

/* `otherwise` should be a mode that leads to a question. */
static mode_t mode_of(const struct found *found, mode_t otherwise)
{
	struct stat status;

	return fstat(found->fd, &status) ? otherwise : status.st_mode;
}

static int open_with(struct caller *caller, const struct call *call, unsigned flags, unsigned lookup)
{
	bool exclusive = flags & O_CREAT && flags & O_EXCL;
	FOUND(file);

	if (flags & O_CREAT)
		lookup |= MAY_BE_NEW;
	if (!(flags & O_NOFOLLOW) && !exclusive)
		lookup |= FOLLOW;
	int error = find_subject(caller, call, lookup, &file);

	if (error)
		return judge_unresolved(caller, error);
	if (exists(&file) && (exclusive || (flags & O_NOFOLLOW && S_ISLNK(mode_of(&file, S_IFREG))) ||
			      (flags & O_DIRECTORY && !S_ISDIR(mode_of(&file, S_IFDIR)))))
		return 0;
	return ask_for(caller,
		       (struct question){.kind = ASK_OPEN, .value = flags, .subject = place_of(&file)});
}

int judge_open(struct caller *caller, const struct call *call)
{
	return open_with(caller, call, flags_of(caller, call), 0);
}

int judge_openat2(struct caller *caller, const struct call *call)
{
	struct open_how how;

	if (!read_memory(caller, caller->args[2], &how, sizeof(how)))
		return EFAULT;
	if (how.flags & O_PATH)
		return 0;
	/* The other RESOLVE flags can make a lookup fail, but not end somewhere else. */
	return open_with(caller, call, how.flags, how.resolve & RESOLVE_IN_ROOT ? IN_ROOT : 0);
}

/* Fills `args_room` and returns how much of it, or -1 if the arguments cannot be read. */
static ssize_t read_arguments(struct caller *caller, __u64 argv)
{
	size_t size = 0;
	__u64 address;

	for (size_t i = 0; argv && size <= MAX_ARGS_SIZE; i++) {
		size_t room = MAX_ARGS_SIZE + 1 - size;

		if (!read_word(caller, argv, i, &address))
			return -1;
		if (!address)
			break;
		ssize_t length = read_string(caller, address, caller->args_room + size, room);

		if (length < 0)
			return -1;
		caller->args_room[size + length] = 0;
		size += length + 1;
	}
	return size;
}

int judge_exec(struct caller *caller, const struct call *call)
{
	char invoked[PATH_MAX];
	FOUND(file);
	int error = find_subject(caller, call, lookup_for(flags_of(caller, call)), &file);

	if (error)
		return judge_unresolved(caller, error);
	mode_t mode = mode_of(&file, S_IFREG | S_IXUSR);

	if (!S_ISREG(mode) || !(mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
		return 0;
	ssize_t length = read_string(caller, argument(caller, call, 'p', 0), invoked, sizeof(invoked) - 1);
	ssize_t size = read_arguments(caller, argument(caller, call, 'a', 0));

	if (length < 0 || size < 0)
		return EFAULT;
	invoked[length] = 0;
	if (!length)
		sprintf(invoked, "/dev/fd/%d", directory_of(caller, call));
	error = ask_for(caller, (struct question){
					.kind = ASK_EXEC,
					.args = (__u64)caller->args_room,
					.args_size = size,
					.subject = place_of(&file),
					.target = {.fd = -1, .name = (__u64)invoked},
				});
	if (!error)
		explain_privileges(caller, file.fd, invoked);
	return error;
}

/* With MAY_BE_NEW, the call makes something, and fails if the name is taken. */
static int ask_about(struct caller *caller, const struct call *call, struct question question,
		     unsigned lookup)
{
	FOUND(file);
	int error = find_subject(caller, call, lookup, &file);

	if (error)
		return judge_unresolved(caller, error);
	if (lookup & MAY_BE_NEW && exists(&file))
		return 0;
	question.subject = place_of(&file);
	return ask_for(caller, question);
}

static int change(struct caller *caller, const struct call *call, enum action action, unsigned lookup)
{
	return ask_about(caller, call, (struct question){.kind = ASK_CHANGE, .value = action}, lookup);
}

int judge_truncate(struct caller *caller, const struct call *call)
{
	return change(caller, call, ACTION_WRITE, FOLLOW);
}

int judge_mknod(struct caller *caller, const struct call *call)
{
	return change(caller, call, ACTION_WRITE, ENTRY | MAY_BE_NEW);
}

int judge_symlink(struct caller *caller, const struct call *call)
{
	return ask_about(caller, call, (struct question){.kind = ASK_SYMLINK}, ENTRY | MAY_BE_NEW);
}

int judge_mkdir(struct caller *caller, const struct call *call)
{
	return change(caller, call, ACTION_MKDIR, ENTRY | MAY_BE_NEW);
}

int judge_delete(struct caller *caller, const struct call *call)
{
	return change(caller, call, ACTION_DELETE, ENTRY);
}

int judge_chmod(struct caller *caller, const struct call *call)
{
	return change(caller, call, ACTION_CHMOD, lookup_for(flags_of(caller, call)));
}

int judge_chown(struct caller *caller, const struct call *call)
{
	return change(caller, call, ACTION_CHOWN, lookup_for(flags_of(caller, call)));
}

int judge_link(struct caller *caller, const struct call *call)
{
	unsigned flags = flags_of(caller, call);
	unsigned lookup = lookup_for(flags & AT_SYMLINK_FOLLOW ? flags : flags | AT_SYMLINK_NOFOLLOW);
	FOUND(from);
	FOUND(to);
	int error = find_subject(caller, call, lookup, &from) ?: find_target(caller, call, &to);

	if (error)
		return judge_unresolved(caller, error);
	if (exists(&to))
		return 0;
	return ask_for(
		caller,
		(struct question){.kind = ASK_LINK, .subject = place_of(&from), .target = place_of(&to)});
}

int judge_rename(struct caller *caller, const struct call *call)
{
	unsigned flags = flags_of(caller, call);
	FOUND(from);
	FOUND(to);
	int error = find_subject(caller, call, ENTRY, &from) ?: find_target(caller, call, &to);

	if (error)
		return judge_unresolved(caller, error);
	if (flags & (exists(&to) ? RENAME_NOREPLACE : RENAME_EXCHANGE))
		return 0;
	return ask_for(caller, (struct question){
				       .kind = ASK_RENAME,
				       .value = flags,
				       .subject = place_of(&from),
				       .target = place_of(&to),
			       });
}
