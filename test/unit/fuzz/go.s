# The parts of a Go program that the resolver reads: two functions, their table, and the module's record.
	.text
	.globl _start
_start:
read:	cmp 16(%r14), %rsp
	jbe read
	ret
write:	cmp 16(%r14), %rsp
	jbe write
	ret
end:	ret

	.include "go-tables.s"
