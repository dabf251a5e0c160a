// An empty machine function for one subtarget, and the calls whose signatures differ from LLVM 14 to 22.
#pragma once

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/CodeGen/VirtRegMap.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/JSON.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

#if LLVM_VERSION_MAJOR >= 20
using CodeGenMachine = TargetMachine;
#else
using CodeGenMachine = LLVMTargetMachine;
#endif

inline CodeGenMachine *createMachine(const std::string &Name, StringRef CPU, StringRef Features) {
#if LLVM_VERSION_MAJOR >= 21
  Triple TT(Triple::normalize(Name));
#else
  std::string TT = Triple::normalize(Name);
#endif
  std::string Error;
  const Target *T = TargetRegistry::lookupTarget(TT, Error);
  return T ? static_cast<CodeGenMachine *>(T->createTargetMachine(TT, CPU, Features, {}, {})) : nullptr;
}

// A hook that is asked about a case it does not handle runs into llvm_unreachable.
inline bool survives(function_ref<void()> Question) { return CrashRecoveryContext().RunSafely(Question); }

struct Subtarget {
  MachineFunction &MF;
  MachineRegisterInfo &MRI = MF.getRegInfo();
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  MachineBasicBlock &MBB = *MF.CreateMachineBasicBlock();
  VirtRegMap VRM;

  explicit Subtarget(MachineFunction &MF) : MF(MF) {
    MF.push_back(&MBB);
    MF.getFrameInfo().setMaxCallFrameSize(0); // while it is unknown, AArch64 keeps a frame pointer
#if LLVM_VERSION_MAJOR >= 20
    VRM.init(MF);
#else
    VRM.runOnMachineFunction(MF);
#endif
  }

  std::string name(MCRegister Reg) const { return StringRef(TRI.getName(Reg)).lower(); }
  std::string name(const TargetRegisterClass *RC) const { return StringRef(TRI.getRegClassName(RC)).lower(); }
  std::string name(const MachineInstr &MI) const { return TII.getName(MI.getOpcode()).str(); }

  const TargetRegisterClass *operandClass(const MCInstrDesc &Desc, unsigned Position) const {
#if LLVM_VERSION_MAJOR >= 22
    return TII.getRegClass(Desc, Position);
#else
    const TargetRegisterClass *RC = nullptr; // BPF has no answer for the pointers of generic pseudos
    survives([&] { RC = TII.getRegClass(Desc, Position, &TRI, MF); });
    return is_contained(TRI.regclasses(), RC) ? RC : nullptr;
#endif
  }

  void spill(Register Reg, int Slot, const TargetRegisterClass *RC) {
#if LLVM_VERSION_MAJOR >= 22
    TII.storeRegToStackSlot(MBB, MBB.end(), Reg, false, Slot, RC, Register());
#elif LLVM_VERSION_MAJOR >= 16
    TII.storeRegToStackSlot(MBB, MBB.end(), Reg, false, Slot, RC, &TRI, Register());
#else
    TII.storeRegToStackSlot(MBB, MBB.end(), Reg, false, Slot, RC, &TRI);
#endif
  }

  void reload(Register Reg, int Slot, const TargetRegisterClass *RC) {
#if LLVM_VERSION_MAJOR >= 22
    TII.loadRegFromStackSlot(MBB, MBB.end(), Reg, Slot, RC, Register());
#elif LLVM_VERSION_MAJOR >= 16
    TII.loadRegFromStackSlot(MBB, MBB.end(), Reg, Slot, RC, &TRI, Register());
#else
    TII.loadRegFromStackSlot(MBB, MBB.end(), Reg, Slot, RC, &TRI);
#endif
  }
};

inline const MCOperandInfo &operandInfo(const MCInstrDesc &Desc, unsigned Position) {
  return Desc.operands().begin()[Position];
}
