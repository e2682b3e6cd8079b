/* A Go program's function table and module record, for the functions read and write, which end at end. */
	.section .gopclntab, "a"
	.balign 8
header:	.quad 0xfffffff1, 2, 0, 0, names - header, table - header, 0, 0, table - header
names:	.byte 0
1:	.asciz "crypto/tls.(*Conn).Read"
2:	.asciz "crypto/tls.(*Conn).Write"
table:	.long read - _start, 3f - table, write - _start, 4f - table, end - _start
3:	.long read - _start, 1b - names
4:	.long write - _start, 2b - names

	.section .noptrdata, "aw"
	.balign 8
	.quad header
	.skip 152
	.quad read, end, _start
