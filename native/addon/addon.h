// What the addon's parts share. native/binding.ts states the contract of every function.
#pragma once

#include <linux/bpf.h>
#include <napi.h>

#include <cstring>
#include <string>

using Call = const Napi::CallbackInfo &;

inline int integer(Napi::Value value)
{
	return value.As<Napi::Number>().Int32Value();
}

inline std::string text(Napi::Value value)
{
	return value.As<Napi::String>().Utf8Value();
}

inline Napi::Uint8Array bytes(Napi::Value value)
{
	return value.As<Napi::Uint8Array>();
}

// Throws, with `errno` as a property, if a call returned a negative number and set errno.
inline int checked(Napi::Env env, long result, const std::string &what)
{
	if (result >= 0)
		return result;
	int code = errno;
	Napi::Error error = Napi::Error::New(env, what + ": " + strerror(code));
	error.Set("errno", Napi::Number::New(env, code));
	throw error;
}

// The map whose descriptor is the first argument.
bpf_map_info describe(Call call);

void exportObject(Napi::Env env, Napi::Object exports);
void exportDescriptors(Napi::Env env, Napi::Object exports);
void exportFolders(Napi::Env env, Napi::Object exports);
void exportHpack(Napi::Env env, Napi::Object exports);
void exportProbes(Napi::Env env, Napi::Object exports);
void exportRing(Napi::Env env, Napi::Object exports);
void exportSystem(Napi::Env env, Napi::Object exports);
