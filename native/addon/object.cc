// A BPF object file: its types, loading and attaching.
#include "addon.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <malloc.h>

static std::string messages;

static int collect(libbpf_print_level level, const char *format, va_list args)
{
	char *line;

	if (level == LIBBPF_WARN && vasprintf(&line, format, args) >= 0) {
		messages += line;
		free(line);
	}
	return 0;
}

class BpfObject : public Napi::ObjectWrap<BpfObject>
{
public:
	explicit BpfObject(Call call) : ObjectWrap(call), object(bpf_object__open(text(call[0]).c_str()))
	{
		checked(call.Env(), object ? 0 : -1, "cannot open " + text(call[0]));
	}

	~BpfObject()
	{
		bpf_object__close(object);
	}

	Napi::Value programs(Call call)
	{
		Napi::Object sections = Napi::Object::New(call.Env());
		bpf_program *each;

		bpf_object__for_each_program(each, opened(call)) sections[bpf_program__name(each)] =
			bpf_program__section_name(each);
		return sections;
	}

	Napi::Value maps(Call call)
	{
		Napi::Array names = Napi::Array::New(call.Env());
		bpf_map *each;

		bpf_object__for_each_map(each, opened(call)) if (!bpf_map__is_internal(each))
			names[names.Length()] = bpf_map__name(each);
		return names;
	}

	void setAutoload(Call call)
	{
		bpf_program__set_autoload(program(call), call[1].ToBoolean());
	}

	void setAttachType(Call call)
	{
		bpf_program__set_expected_attach_type(program(call),
						      static_cast<bpf_attach_type>(integer(call[1])));
	}

	void setMapCreated(Call call)
	{
		bpf_map__set_autocreate(map(call), call[1].ToBoolean());
	}

	void setInitialValue(Call call)
	{
		auto value = bytes(call[1]);

		checked(call.Env(), bpf_map__set_initial_value(map(call), value.Data(), value.ByteLength()),
			"initial value");
	}

	void setPinPath(Call call)
	{
		checked(call.Env(), bpf_map__set_pin_path(map(call), text(call[1]).c_str()), "pin path");
	}

	void load(Call call)
	{
		messages.clear();
		try {
			checked(call.Env(), bpf_object__load(opened(call)),
				"the kernel refused the BPF programs");
		} catch (Napi::Error &error) {
			error.Set("log", messages);
			throw;
		}
		// Loading parses the kernel's whole BTF and frees it again.
		malloc_trim(0);
	}

	Napi::Value mapFd(Call call)
	{
		return Napi::Number::New(call.Env(),
					 checked(call.Env(), bpf_map__fd(map(call)), text(call[0])));
	}

	Napi::Value programFd(Call call)
	{
		int fd = bpf_program__fd(program(call));

		return Napi::Number::New(call.Env(), checked(call.Env(), fd, text(call[0])));
	}

	Napi::Value attach(Call call)
	{
		bpf_link *link = call[1].IsNumber()
					 ? bpf_program__attach_cgroup(program(call), integer(call[1]))
					 : bpf_program__attach(program(call));

		checked(call.Env(), link ? 0 : -1, "cannot attach " + text(call[0]));
		int fd = bpf_link__fd(link);
		// A disconnected link leaves its descriptor open.
		bpf_link__disconnect(link);
		bpf_link__destroy(link);
		return Napi::Number::New(call.Env(), fd);
	}

	Napi::Value typeOf(Call call)
	{
		const btf *all = bpf_object__btf(opened(call));
		int id = btf__find_by_name_kind(all, text(call[0]).c_str(), BTF_KIND_VAR);

		return describe(call.Env(), all, checked(call.Env(), id, "variable " + text(call[0])), true);
	}

	void close(Call)
	{
		bpf_object__close(object);
		object = nullptr;
	}

private:
	bpf_object *object;

	bpf_object *opened(Call call)
	{
		if (!object)
			throw Napi::Error::New(call.Env(), "the BPF object is closed");
		return object;
	}

	bpf_program *program(Call call)
	{
		bpf_program *found = bpf_object__find_program_by_name(opened(call), text(call[0]).c_str());

		checked(call.Env(), found ? 0 : -1, "program " + text(call[0]));
		return found;
	}

	bpf_map *map(Call call)
	{
		bpf_map *found = bpf_object__find_map_by_name(opened(call), text(call[0]).c_str());

		checked(call.Env(), found ? 0 : -1, "map " + text(call[0]));
		return found;
	}

	// A map's definition is a nameless struct of pointers. Other pointers are not followed: they may
	// loop.
	static Napi::Object describe(Napi::Env env, const btf *all, __u32 id, bool follow)
	{
		const btf_type *type = btf__type_by_id(all, id = btf__resolve_type(all, id));
		Napi::Object result = Napi::Object::New(env), parts = Napi::Object::New(env);

		if (btf_is_ptr(type) && follow)
			return describe(env, all, type->type, true);
		result["name"] = btf__name_by_offset(all, type->name_off);
		result["size"] = static_cast<double>(btf__resolve_size(all, id));
		if (btf_is_array(type))
			result["element"] = describe(env, all, btf_array(type)->type, follow);
		for (int i = 0; btf_is_enum(type) && i < btf_vlen(type); i++) {
			parts[btf__name_by_offset(all, btf_enum(type)[i].name_off)] = btf_enum(type)[i].val;
			result["values"] = parts;
		}
		for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
			const btf_member *member = btf_members(type) + i;
			Napi::Object field = describe(env, all, member->type, follow && !type->name_off);

			field["at"] = btf_member_bit_offset(type, i) / 8.0;
			parts[member->name_off ? btf__name_by_offset(all, member->name_off)
					       : std::to_string(i)] = field;
			result["fields"] = parts;
		}
		return result;
	}
};

static Napi::Value kernelNames(Call call)
{
	Napi::Array wanted = call[0].As<Napi::Array>(), found = Napi::Array::New(call.Env());
	btf *kernel = btf__load_vmlinux_btf();

	checked(call.Env(), kernel ? 0 : -1, "cannot read the kernel's BTF");
	for (uint32_t i = 0; i < wanted.Length(); i++)
		if (btf__find_by_name(kernel, text(wanted.Get(i)).c_str()) > 0)
			found[found.Length()] = wanted.Get(i);
	btf__free(kernel);
	return found;
}

void exportObject(Napi::Env env, Napi::Object exports)
{
	libbpf_set_print(collect);
	exports["kernelNames"] = Napi::Function::New(env, kernelNames);
	exports["BpfObject"] = BpfObject::DefineClass(
		env, "BpfObject",
		{
			BpfObject::InstanceMethod("programs", &BpfObject::programs),
			BpfObject::InstanceMethod("maps", &BpfObject::maps),
			BpfObject::InstanceMethod("setAutoload", &BpfObject::setAutoload),
			BpfObject::InstanceMethod("setAttachType", &BpfObject::setAttachType),
			BpfObject::InstanceMethod("setMapCreated", &BpfObject::setMapCreated),
			BpfObject::InstanceMethod("setInitialValue", &BpfObject::setInitialValue),
			BpfObject::InstanceMethod("setPinPath", &BpfObject::setPinPath),
			BpfObject::InstanceMethod("load", &BpfObject::load),
			BpfObject::InstanceMethod("mapFd", &BpfObject::mapFd),
			BpfObject::InstanceMethod("programFd", &BpfObject::programFd),
			BpfObject::InstanceMethod("attach", &BpfObject::attach),
			BpfObject::InstanceMethod("typeOf", &BpfObject::typeOf),
			BpfObject::InstanceMethod("close", &BpfObject::close),
		});
}
