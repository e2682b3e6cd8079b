/* Raises errors as the real libraries do, which is all that the resolver knows them by. */
#define KEPT __attribute__((noipa, visibility("hidden")))

KEPT int raise_error(int library, int unused, int reason, const char *where)
{
	return library + unused + reason + *where;
}

#define RAISE(reason, where) raise_error(16, 0, reason, where)
#define SSL_FILE "/src/boringssl/ssl/ssl_lib.cc"
#define AEAD_FILE "/src/aws-lc/crypto/fipsmodule/cipher/aead.c"

KEPT int inner_read(int n)
{
	return (n ? RAISE(215, SSL_FILE) : RAISE(226, SSL_FILE)) + 1;
}

KEPT int read(int n)
{
	return (n ? RAISE(66, SSL_FILE) : inner_read(n)) + 1;
}

#define WRITE(name)                                                                                          \
	KEPT int name(int n)                                                                                 \
	{                                                                                                    \
		return RAISE(66, SSL_FILE) + RAISE(111, SSL_FILE) + RAISE(215, SSL_FILE) +                   \
		       RAISE(226, SSL_FILE);                                                                 \
	}

WRITE(write)
#ifdef TWO_WRITERS
WRITE(second_write)
#endif

/* Arrays, as __func__ is. For arm64, gcc reaches each by its distance from the first. */
static const char first[] = "first", read_name[] = "ssl_read_internal", write_name[] = "ssl_write_internal";
static const char last[] = "last";

KEPT int read_ex(int n)
{
	return RAISE(1, read_name) + n;
}

KEPT int write_ex(int n)
{
	return RAISE(1, write_name) + n;
}

KEPT int aead_open(int n)
{
	return RAISE(101, AEAD_FILE) + n;
}

KEPT int aead_seal(int n)
{
	return RAISE(117, AEAD_FILE) + n;
}

KEPT int unmarked(int n)
{
	return n * 0x1badcafe + 0x600df00d;
}

int main(int n, char **arguments)
{
	RAISE(0, first);
	RAISE(0, last);
#ifndef NO_RUSTLS
	RAISE(0, "/registry/rustls-0.23.0/src/lib.rs");
#endif
	return read(n) + write(n) + read_ex(n) + write_ex(n) + aead_open(n) + aead_seal(n) + unmarked(n);
}
