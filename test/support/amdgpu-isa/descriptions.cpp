// Prints what LLVM knows of each AMDGPU opcode: name, memory use, implicit reads, implicit writes.
#include <llvm-c/Target.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/raw_ostream.h>

using namespace llvm;

int main() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  std::string error;
  const Target *target = TargetRegistry::lookupTarget("amdgcn", error);
  const MCInstrInfo *instructions = target->createMCInstrInfo();
  const MCRegisterInfo *registers = target->createMCRegInfo("amdgcn");
  for (unsigned opcode = 0; opcode < instructions->getNumOpcodes(); opcode++) {
    const MCInstrDesc &description = instructions->get(opcode);
    outs() << instructions->getName(opcode) << '\t' << (description.mayLoad() ? "load" : "")
           << (description.mayStore() ? "store" : "");
    for (ArrayRef<MCPhysReg> list : {description.implicit_uses(), description.implicit_defs()}) {
      outs() << '\t';
      for (MCPhysReg reg : list) outs() << registers->getName(reg) << ' ';
    }
    outs() << '\n';
  }
}
