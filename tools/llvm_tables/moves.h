// Spills, reloads and copies: have LLVM write one for each class, and see what it wrote.
#pragma once

#include "subtarget.h"

#include <sys/wait.h>
#include <unistd.h>

// As a template's operand, where %N is Sources[N]. Empty if it is nothing that a template can spell.
inline std::string spell(const Subtarget &S, const MachineOperand &MO, ArrayRef<Register> Sources) {
  if (MO.isFI())
    return "%stack";
  if (MO.isImm())
    return std::to_string(MO.getImm());
  if (!MO.isReg())
    return "";
  Register Reg = MO.getReg();
  if (!Reg)
    return "$noreg";
  for (unsigned N = 0; N < Sources.size(); ++N) {
    unsigned Index = MO.getSubReg();
    if (Reg.isPhysical() && Sources[N].isPhysical())
      Index = S.TRI.getSubRegIndex(Sources[N], Reg);
    if (Reg == Sources[N] || (Index && Reg.isPhysical()))
      return "%" + std::to_string(N) + (Index ? std::string(".") + S.TRI.getSubRegIndexName(Index) : "");
  }
  return Reg.isPhysical() ? "$" + S.name(Reg) : "";
}

inline void printMoves(Subtarget &S, const TargetRegisterClass *RC) {
  auto Ask = [&](StringRef Kind, ArrayRef<Register> Sources, function_ref<void()> Write) {
    if (survives(Write) && S.MBB.size() == 1 && S.MBB.front().getOpcode() < S.TII.getNumOpcodes()) {
      json::Array Operands;
      for (const MachineOperand &MO : S.MBB.front().explicit_operands())
        Operands.push_back(spell(S, MO, Sources));
      outs() << json::Value(json::Array{Kind, S.name(RC), S.name(S.MBB.front()), std::move(Operands)}) << "\n";
      outs().flush();
    }
    S.MBB.clear();
  };
  Register First = RC->getRegister(0), Middle = RC->getRegister(RC->getNumRegs() / 2);
  for (Align Alignment : {S.TRI.getSpillAlign(*RC), Align(1)})
    for (Register Reg : {S.MRI.createVirtualRegister(RC), First, Middle}) {
      int Slot = S.MF.getFrameInfo().CreateSpillStackObject(S.TRI.getSpillSize(*RC), Alignment);
      Ask("spill", Reg, [&] { S.spill(Reg, Slot, RC); });
      Ask("reload", Reg, [&] { S.reload(Reg, Slot, RC); });
    }
  if (!S.TRI.regsOverlap(First, Middle))
    Ask("copy", {First, Middle}, [&] { S.TII.copyPhysReg(S.MBB, S.MBB.end(), {}, First, Middle, false); });
}

// A class that cannot be spilled may leave LLVM in any state, so each has a process of its own.
inline void printMoves(Subtarget &S) {
  BitVector Reserved = S.TRI.getReservedRegs(S.MF);
  for (const TargetRegisterClass *RC : S.TRI.regclasses()) {
    StringRef Name = S.TRI.getRegClassName(RC);
    bool IsDerived = Name.contains("_with_") || Name.contains("_and_"); // by TableGen, from one that is asked
    if (IsDerived || !RC->isAllocatable() || all_of(*RC, [&](MCPhysReg Reg) { return Reserved[Reg]; }))
      continue;
    if (pid_t Child = fork()) {
      waitpid(Child, nullptr, 0);
    } else {
      alarm(5);
      printMoves(S, RC);
      std::_Exit(0);
    }
  }
}
