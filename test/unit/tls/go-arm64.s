// The parts of a Go program that the resolver reads. Write has a large frame, and so the longer stack check.
	.text
	.globl _start
_start:
read:	ldr x16, [x28, 16]
	cmp sp, x16
	b.ls read
	str x30, [sp, -32]!
	cbz x0, 1f
	ret
1:	ret
write:	ldr x16, [x28, 16]
	sub x17, sp, 128
	cmp x17, x16
	b.ls write
	str x30, [sp, -256]!
	ret
end:	ret

	.include "go-tables.s"
