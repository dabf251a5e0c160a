// Prints what LLVM knows of one subtarget, as JSON. __main__.py builds it for each LLVM and merges the answers.
//
//     describe TRIPLE CPU FEATURES [registers] [opcodes] [moves] [rewrites|commutes] [minsize] [kernel]
//
// Reserved registers are always printed, and each move has a line of its own.
// Exits with 3 if this LLVM lacks the target.

#include "rewrites.h"

#include "llvm/MC/MCInstPrinter.h"
#include "llvm/Support/TargetSelect.h"

static json::Array names(const Subtarget &S, function_ref<bool(MCRegister)> IsWanted) {
  json::Array Names;
  for (unsigned Reg = 1; Reg < S.TRI.getNumRegs(); ++Reg)
    if (IsWanted(Reg))
      Names.push_back(S.name(Reg));
  return Names;
}

static json::Array reserved(const Subtarget &S) {
  BitVector Reserved = S.TRI.getReservedRegs(S.MF);
  return names(S, [&](MCRegister Reg) { return Reserved[Reg]; });
}

static void describeRegisters(const Subtarget &S, json::Object &Out) {
  json::Object Registers, Indexes, Classes, Masks;
  for (unsigned Reg = 1; Reg < S.TRI.getNumRegs(); ++Reg) {
    json::Object Subregisters;
    for (MCSubRegIndexIterator Sub(Reg, &S.TRI); Sub.isValid(); ++Sub)
      Subregisters[S.TRI.getSubRegIndexName(Sub.getSubRegIndex())] = S.name(Sub.getSubReg());
    json::Array Units;
    for (MCRegUnitIterator Unit(Reg, &S.TRI); Unit.isValid(); ++Unit)
      Units.push_back(static_cast<unsigned>(*Unit));
    Registers[S.name(Reg)] = json::Array{S.TRI.getEncodingValue(Reg), std::move(Subregisters), std::move(Units)};
  }
  for (unsigned Index = 1; Index < S.TRI.getNumSubRegIndices(); ++Index)
    Indexes[S.TRI.getSubRegIndexName(Index)] =
        json::Array{int16_t(S.TRI.getSubRegIdxOffset(Index)), int16_t(S.TRI.getSubRegIdxSize(Index))};
  for (const TargetRegisterClass *RC : S.TRI.regclasses())
    Classes[S.name(RC)] = json::Array{uint64_t(S.TRI.getRegSizeInBits(*RC)), S.TRI.getSpillSize(*RC), RC->isAllocatable(),
                                      names(S, [&](MCRegister Reg) { return RC->contains(Reg); })};
  for (auto [Name, Mask] : zip(S.TRI.getRegMaskNames(), S.TRI.getRegMasks()))
    Masks[StringRef(Name).lower()] =
        names(S, [Mask = Mask](MCRegister Reg) { return !MachineOperand::clobbersPhysReg(Mask, Reg); });
  Out["registers"] = std::move(Registers), Out["indexes"] = std::move(Indexes);
  Out["classes"] = std::move(Classes), Out["masks"] = std::move(Masks);
}

static json::Array flags(const MCInstrDesc &D) {
  std::pair<const char *, bool> All[] = {
      {"variadic", D.isVariadic()}, {"pseudo", D.isPseudo()}, {"call", D.isCall()}, {"return", D.isReturn()},
      {"branch", D.isBranch()}, {"indirect-branch", D.isIndirectBranch()}, {"terminator", D.isTerminator()},
      {"barrier", D.isBarrier()}, {"compare", D.isCompare()}, {"move", D.isMoveReg()},
      {"move-immediate", D.isMoveImmediate()}, {"bitcast", D.isBitcast()}, {"load", D.mayLoad()},
      {"store", D.mayStore()}, {"side-effects", D.hasUnmodeledSideEffects()},
      {"fp-exception", D.mayRaiseFPException()}, {"convergent", D.isConvergent()},
      {"commutable", D.isCommutable()}, {"rematerializable", D.isRematerializable()},
      {"cheap", D.isAsCheapAsAMove()}, {"foldable-load", D.canFoldAsLoad()}};
  json::Array Set;
  for (auto [Name, IsSet] : All)
    if (IsSet)
      Set.push_back(Name);
  return Set;
}

// No x86 table has the width of a memory operand, but Intel's syntax spells it: "dword ptr".
static std::string intelSyntax(const Subtarget &S, const MCInstrDesc &Desc) {
  const TargetMachine &TM = S.MF.getTarget();
  std::string Text;
  if (!TM.getTargetTriple().isX86() || Desc.isPseudo() || !(Desc.mayLoad() || Desc.mayStore()))
    return Text;
  static MCInstPrinter *Printer =
      TM.getTarget().createMCInstPrinter(TM.getTargetTriple(), 1, *TM.getMCAsmInfo(), S.TII, S.TRI);
  MCInst Inst;
  Inst.setOpcode(Desc.getOpcode());
  for (unsigned N = 0; N < Desc.getNumOperands(); ++N) {
    const TargetRegisterClass *RC = S.operandClass(Desc, N);
    Inst.addOperand(RC ? MCOperand::createReg(RC->getRegister(0)) : MCOperand::createImm(1));
  }
  raw_string_ostream Stream(Text);
  survives([&] { Printer->printInst(&Inst, 0, "", S.MF.getSubtarget(), Stream); });
  return Stream.str();
}

static json::Array describeOpcode(Subtarget &S, const MCInstrDesc &Desc) {
  json::Array Operands, Defs, Uses;
  for (unsigned N = 0; N < Desc.getNumOperands(); ++N) {
    const TargetRegisterClass *RC = S.operandClass(Desc, N);
    unsigned Type = operandInfo(Desc, N).OperandType;
    const char *Kind = Type == MCOI::OPERAND_MEMORY      ? "address"
                       : RC                              ? "register"
                       : Type == MCOI::OPERAND_IMMEDIATE ? "immediate"
                                                         : "other";
    Operands.push_back(json::Array{Kind, RC ? S.name(RC) : "", Desc.getOperandConstraint(N, MCOI::TIED_TO),
                                   Desc.getOperandConstraint(N, MCOI::EARLY_CLOBBER) != -1});
  }
  for (const MachineOperand &MO : S.MF.CreateMachineInstr(Desc, DebugLoc())->operands())
    (MO.isDef() ? Defs : Uses).push_back(S.name(MO.getReg()));
  return json::Array{Desc.getNumDefs(), std::move(Operands), flags(Desc), std::move(Defs), std::move(Uses),
                     intelSyntax(S, Desc)};
}

static json::Object describeRewrites(Subtarget &S, bool Folds) {
  MCRegister DeadFlags;
  for (unsigned Reg = 1; Reg < S.TRI.getNumRegs(); ++Reg)
    if (S.MF.getTarget().getTargetTriple().isSystemZ() && S.name(Reg) == "cc")
      DeadFlags = Reg;
  Rewrites Asker(S, DeadFlags, Folds);
  json::Object All;
  for (unsigned Opcode = TargetOpcode::GENERIC_OP_END + 1; Opcode < S.TII.getNumOpcodes(); ++Opcode)
    if (json::Array Found = Asker.describe(Opcode); !Found.empty())
      All[S.TII.getName(Opcode)] = std::move(Found);
  return All;
}

int main(int Count, char **Words) {
  if (Count < 4)
    return errs() << "usage: describe TRIPLE CPU FEATURES [WHAT]...\n", 2;
  std::set<std::string> Wanted(Words + 4, Words + Count);
  InitializeAllTargetInfos(), InitializeAllTargets(), InitializeAllTargetMCs();
  CrashRecoveryContext::Enable();
  CodeGenMachine *TM = createMachine(Words[1], Words[2], Words[3]);
  if (!TM)
    return 3;
  LLVMContext Context;
  Module M("tables", Context);
  M.setDataLayout(TM->createDataLayout());
  MachineModuleInfo MMI(TM);
  auto Create = [&](StringRef Attribute = "unused", StringRef Value = "") -> MachineFunction & {
    auto *F = Function::Create(FunctionType::get(Type::getVoidTy(Context), false), Function::ExternalLinkage, "f", M);
    F->addFnAttr(Attribute, Value);
    if (Wanted.count("minsize"))
      F->addFnAttr(Attribute::MinSize), F->addFnAttr(Attribute::OptimizeForSize);
    if (Wanted.count("kernel"))
      F->setCallingConv(CallingConv::AMDGPU_KERNEL);
    return MMI.getOrCreateMachineFunction(*F);
  };

  Subtarget Leaf(Create()), Framed(Create("frame-pointer", "all")), Unaligned(Create("no-realign-stack"));
  Framed.MF.getFrameInfo().CreateVariableSizedObject(Align(128), nullptr); // needs a base pointer as well
  Framed.MF.getFrameInfo().setHasCalls(true);
  const TargetLowering &TLI = *Leaf.MF.getSubtarget().getTargetLowering();
  json::Object Out;
  Out["reserved"] = json::Array{reserved(Leaf), reserved(Framed)};
  Out["constant"] = names(Leaf, [&](MCRegister Reg) { return Leaf.TRI.isConstantPhysReg(Reg); });
  Out["stack_pointers"] = names(Leaf, [&](Register Reg) { return Reg == TLI.getStackPointerRegisterToSaveRestore(); });
  Out["frame_pointers"] = names(Leaf, [&](Register Reg) { return Reg == Framed.TRI.getFrameRegister(Framed.MF); });
  Out["exception"] = names(Leaf, [&](Register Reg) {
    return Reg == TLI.getExceptionPointerRegister(nullptr) || Reg == TLI.getExceptionSelectorRegister(nullptr);
  });
  const uint32_t *Default = Leaf.TRI.getCallPreservedMask(Leaf.MF, CallingConv::C);
  Out["c_mask"] = names(Leaf, [&](MCRegister Reg) { return Default && !MachineOperand::clobbersPhysReg(Default, Reg); });
  if (Wanted.count("registers"))
    describeRegisters(Leaf, Out);
  if (Wanted.count("opcodes")) {
    json::Object Opcodes;
    for (unsigned Opcode = 0; Opcode < Leaf.TII.getNumOpcodes(); ++Opcode)
      Opcodes[Leaf.TII.getName(Opcode)] = describeOpcode(Leaf, Leaf.TII.get(Opcode));
    Out["opcodes"] = std::move(Opcodes);
  }
  if (Wanted.count("rewrites") || Wanted.count("commutes"))
    Out["rewrites"] = describeRewrites(Leaf, Wanted.count("rewrites"));
  outs() << json::Value(std::move(Out)) << "\n";
  outs().flush();
  if (Wanted.count("moves"))
    printMoves(Leaf), printMoves(Unaligned);
  std::_Exit(0); // the questions that crashed have left nothing fit to be destroyed
}
