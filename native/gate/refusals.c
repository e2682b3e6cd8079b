/* libbpf's reader would bring libelf into the program that launches every command, and cannot peek. */
#include "refusals.h"

#include <err.h>
#include <linux/bpf.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static atomic_ulong *consumer, *producer;
static char *records;

void open_refusals(int ring)
{
	long page = sysconf(_SC_PAGESIZE);

	consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, ring, 0);
	/* The kernel maps the records twice over, so that none wraps. */
	producer = mmap(NULL, page + 2 * REFUSAL_RING_SIZE, PROT_READ, MAP_SHARED, ring, page);
	if (consumer == MAP_FAILED || producer == MAP_FAILED)
		err(1, "cannot map the ring of refusals");
	records = (char *)producer + page;
}

bool peek_refusal(struct reason_request *out, unsigned long *place)
{
	*place = *consumer;
	char *header = records + *place % REFUSAL_RING_SIZE;

	if (*place == *producer || *(atomic_uint *)header & BPF_RINGBUF_BUSY_BIT)
		return false;
	memcpy(out, header + BPF_RINGBUF_HDR_SZ, sizeof(*out));
	return true;
}

void drop_refusal(unsigned long place)
{
	atomic_compare_exchange_strong(consumer, &place,
				       place + BPF_RINGBUF_HDR_SZ + sizeof(struct reason_request));
}
