// Stacks on which cuda-gdb meets a frame that it can't unwind. It is built as a program and as a library.

void leaf(void) {
    volatile int reached = 1;  // mark: leaf
}

// Its unwind table names a register that the host lacks, as device code's does.
void unreadable(void (*callee)(void));
__asm__(".text; .globl unreadable; .type unreadable, @function; unreadable: .cfi_startproc; .cfi_def_cfa 9999, 0;"
        "push %rbp; call *%rdi; pop %rbp; ret; .cfi_endproc; .size unreadable, . - unreadable");

// Its unwind table is right. Without that table, a debugger takes `decoy` for the return address.
void misleading(void (*callee)(void), char *decoy);
__asm__(".text; .globl misleading; .type misleading, @function; misleading: .cfi_startproc;"
        "add $2, %rsi; .rept 3; push %rsi; .cfi_adjust_cfa_offset 8; .endr; call *%rdi;"
        "add $24, %rsp; .cfi_adjust_cfa_offset -24; ret; .cfi_endproc; .size misleading, . - misleading");

static void deep_leaf(int levels) { levels ? deep_leaf(levels - 1) : leaf(); }
void deep(void) { deep_leaf(100); }

void middle(void) { leaf(); }

int main(void) {
    unreadable(middle);
    return 0;
}
