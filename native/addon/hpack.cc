// HTTP/2's header compression, read by nghttp2.
#include "addon.h"

#include <nghttp2/nghttp2.h>

// What HTTP/2 counts for a field besides its name and value.
static const size_t FIELD_OVERHEAD = 32;
// One byte can repeat a field of any length, so only this much of each text is copied.
static const size_t TEXT_KEPT = 1024;

static std::string beginning(const uint8_t *text, size_t length)
{
	return std::string(text, text + std::min(length, TEXT_KEPT));
}

class HeaderDecoder : public Napi::ObjectWrap<HeaderDecoder>
{
public:
	explicit HeaderDecoder(Call call) : ObjectWrap(call)
	{
		if (nghttp2_hd_inflate_new(&inflater))
			throw Napi::Error::New(call.Env(), "out of memory");
		nghttp2_hd_inflate_change_table_size(inflater, integer(call[0]));
	}

	~HeaderDecoder()
	{
		nghttp2_hd_inflate_del(inflater);
	}

	void Finalize(Napi::BasicEnv env) override
	{
		Napi::MemoryManagement::AdjustExternalMemory(env, -reported);
	}

	Napi::Value decode(Call call)
	{
		Napi::Env env = call.Env();
		Napi::Uint8Array block = bytes(call[0]);
		Napi::Array fields = Napi::Array::New(env);
		size_t at = 0, decoded = 0, limit = integer(call[1]);

		for (int flags = 0; !(flags & NGHTTP2_HD_INFLATE_FINAL);) {
			nghttp2_nv field;
			ssize_t used = nghttp2_hd_inflate_hd2(inflater, &field, &flags, block.Data() + at,
							      block.ByteLength() - at, true);

			if (used < 0)
				throw Napi::Error::New(env, nghttp2_strerror(used));
			at += used;
			if (!(flags & NGHTTP2_HD_INFLATE_EMIT))
				continue;
			if ((decoded += field.namelen + field.valuelen + FIELD_OVERHEAD) > limit)
				return env.Undefined();
			Napi::Object entry = Napi::Object::New(env);
			entry["name"] = beginning(field.name, field.namelen);
			entry["value"] = beginning(field.value, field.valuelen);
			fields[fields.Length()] = entry;
		}
		nghttp2_hd_inflate_end_headers(inflater);
		int64_t held = nghttp2_hd_inflate_get_dynamic_table_size(inflater);
		Napi::MemoryManagement::AdjustExternalMemory(env, held - reported);
		reported = held;
		return fields;
	}

private:
	nghttp2_hd_inflater *inflater = nullptr;
	// The table's size as V8 was told it, so that it collects unused decoders in time.
	int64_t reported = 0;
};

void exportHpack(Napi::Env env, Napi::Object exports)
{
	exports["HeaderDecoder"] = HeaderDecoder::DefineClass(
		env, "HeaderDecoder", {HeaderDecoder::InstanceMethod("decode", &HeaderDecoder::decode)});
}
