// Commutes and folds: build each opcode with distinct operands, have LLVM rewrite it, and see where they went.
#pragma once

#include "moves.h"

#include <map>
#include <set>

using Immediates = std::vector<int64_t>;
using Question = function_ref<MachineInstr *(MachineInstr &)>; // may change the instruction that it is given

class Rewrites {
public:
  // SystemZ folds into an opcode that sets the condition code only where that is dead, or set anyway.
  Rewrites(Subtarget &S, MCRegister DeadFlags, bool Folds) : S(S), DeadFlags(DeadFlags), Folds(Folds) {
    for (const TargetRegisterClass *RC : S.TRI.regclasses())
      Slots[RC] = S.MF.getFrameInfo().CreateSpillStackObject(std::max(S.TRI.getSpillSize(*RC), 1u), Align(64));
    for (unsigned Opcode = 0; Opcode < S.TII.getNumOpcodes(); ++Opcode)
      if (isBroadcast(Opcode))
        Broadcasts.push_back(build(Opcode));
  }

  json::Array describe(unsigned Opcode) {
    MI = build(Opcode);
    const MCInstrDesc &Desc = MI->getDesc();
    Registers.clear(), Swept.clear();
    for (unsigned N = 0; N < Desc.getNumOperands(); ++N) {
      const MachineOperand &MO = MI->getOperand(N);
      Registers.push_back(MO.isReg() ? MO.getReg() : Register());
      if (MO.isImm() && !isAddress(N))
        Swept.push_back(N);
    }
    if (Swept.size() > 2)
      Swept.clear();
    Trials = trials();
    for (unsigned N = 0; N < Registers.size(); ++N)
      if (Registers[N] && !isAddress(N))
        rewriteOperand(N);
    MI->eraseFromParent();
    return std::exchange(Found, {});
  }

private:
  Subtarget &S;
  MCRegister DeadFlags;
  bool Folds;
  std::map<const TargetRegisterClass *, int> Slots;
  std::vector<MachineInstr *> Broadcasts;
  MachineInstr *MI = nullptr;
  std::vector<Register> Registers; // by position
  std::vector<unsigned> Swept;     // the positions of the immediates whose every value is tried
  std::vector<Immediates> Trials;  // their values
  json::Array Found;

  static constexpr int64_t Telling[] = {0, 1, 3, 4, 6, 8, 255};
  static constexpr int64_t Marker = 1001; // any other immediate is this plus twice its position

  bool isAddress(unsigned N) const { return operandInfo(MI->getDesc(), N).OperandType == MCOI::OPERAND_MEMORY; }

  bool isBroadcast(unsigned Opcode) const {
    StringRef Name = S.TII.getName(Opcode);
    return S.TII.get(Opcode).canFoldAsLoad() && Name.contains("BROADCAST") && Name.take_back(2) == "rm";
  }

  MachineInstr *build(unsigned Opcode) {
    const MCInstrDesc &Desc = S.TII.get(Opcode);
    MachineInstrBuilder Builder = BuildMI(S.MBB, S.MBB.end(), DebugLoc(), Desc);
    for (unsigned N = 0; N < Desc.getNumOperands(); ++N) {
      const TargetRegisterClass *RC = S.operandClass(Desc, N);
      if (!RC || !RC->getNumRegs()) {
        Builder.addImm(Marker + 2 * N);
        continue;
      }
      // SystemZ folds a three-address form if its result was assigned its input's register.
      Register Reg = S.MRI.createVirtualRegister(RC);
      S.VRM.grow();
      S.VRM.assignVirt2Phys(Reg, RC->getRegister(0));
      Builder.addReg(Reg, getDefRegState(N < Desc.getNumDefs()));
    }
    if (DeadFlags && !Desc.hasImplicitDefOfPhysReg(DeadFlags))
      Builder.addReg(DeadFlags, RegState::ImplicitDefine);
    for (MachineOperand &MO : Builder->implicit_operands())
      if (MO.isDef())
        MO.setIsDead();
    if (Desc.mayLoad())
      Builder.addMemOperand(S.MF.getMachineMemOperand({}, MachineMemOperand::MOLoad, 64, Align(64)));
    return Builder;
  }

  void rewriteOperand(unsigned N) {
    const MCInstrDesc &Desc = MI->getDesc();
    const TargetRegisterClass *RC = S.operandClass(Desc, N);
    bool IsUse = N >= Desc.getNumDefs();
    for (unsigned Other = N + 1; IsUse && Desc.isCommutable() && Other < Registers.size(); ++Other)
      if (Registers[Other] && !isAddress(Other))
        sweep(json::Object{{"commute", json::Array{N, Other}}}, [&](MachineInstr &Clone) { return commute(Clone, N, Other); });
    if (!Folds)
      return;
    auto Fold = [&](std::vector<unsigned> Positions, json::Object Facts = json::Object()) {
      Facts["fold"] = json::Array(Positions), Facts["class"] = S.name(RC);
      return sweep(Facts, [&](MachineInstr &Clone) { return S.TII.foldMemoryOperand(Clone, Positions, Slots[RC], nullptr, &S.VRM); });
    };
    // One register in two operands: a two-address instruction, or TEST r, r. The spiller omits a tied use.
    if (N == 0 && Registers.size() > 1 && Registers[1] && S.operandClass(Desc, 1) == RC &&
        (IsUse || MI->getOperand(1).isTied())) {
      MI->getOperand(1).setReg(Registers[0]);
      IsUse ? Fold({0, 1}) : Fold({0}, json::Object{{"tied", 1}});
      MI->getOperand(1).setReg(Registers[1]);
    }
    // x86 folds a tied input by commuting it away, if its result is another register. Before allocation it is not.
    if (MI->getOperand(N).isTied())
      return;
    if (!Fold({N}))
      return withZeroRegister(N + 1, [&] { Fold({N}, json::Object{{"zero", N + 1}}); });
    for (MachineInstr *Load : Broadcasts)
      if (IsUse && RC->hasSubClassEq(S.operandClass(Load->getDesc(), 0)))
        sweep(json::Object{{"fold", json::Array{N}}, {"class", S.name(RC)}, {"load", S.name(*Load)}},
              [&](MachineInstr &Clone) { return S.TII.foldMemoryOperand(Clone, {N}, *Load); }, Load);
  }

  MachineInstr *commute(MachineInstr &Clone, unsigned First, unsigned Second) const {
    bool Commutes = S.TII.findCommutedOpIndices(Clone, First, Second);
    return Commutes ? S.TII.commuteInstruction(Clone, false, First, Second) : nullptr;
  }

  // RISC-V's zero extension is an addition of x0.
  void withZeroRegister(unsigned N, function_ref<void()> Ask) {
    if (N >= Registers.size() || !Registers[N] || N < MI->getDesc().getNumDefs())
      return;
    for (MCPhysReg Reg : *S.operandClass(MI->getDesc(), N))
      if (S.TRI.isConstantPhysReg(Reg)) {
        MI->getOperand(N).setReg(Reg);
        Ask();
        return MI->getOperand(N).setReg(Registers[N]);
      }
  }

  // A byte may be printed with either sign. Where fewer values mean anything, LLVM must not be shown others.
  std::vector<Immediates> trials() const {
    if (Swept.empty())
      return {{}};
    std::vector<Immediates> All;
    for (int Value = 0; Swept.size() == 2 && Value < 256; ++Value)
      All.push_back({Value / 16, Value % 16}); // SystemZ's condition masks
    int First = -128, Last = 255;
    const Triple &TT = S.MF.getTarget().getTargetTriple();
    StringRef Name = S.TII.getName(MI->getOpcode());
    if (TT.isX86() && operandInfo(MI->getDesc(), Swept[0]).OperandType >= MCOI::OPERAND_FIRST_TARGET)
      First = 0, Last = 15; // a condition code
    if (TT.isRISCV() && Name.contains("PseudoV"))
      First = Name.contains("PseudoVF") ? 4 : 3, Last = 6; // the logarithm of an element's width
    for (int Value = First; Swept.size() == 1 && Value <= Last; ++Value)
      All.push_back({Value});
    return All;
  }

  // An opcode and its operands, with ? for each immediate; and for each trial that gave it, those immediates.
  using Outcomes = std::map<std::vector<std::string>, std::map<Immediates, Immediates>>;

  void attempt(const Immediates &Trial, Question Rewrite, MachineInstr *Load, Outcomes &Seen) {
    for (unsigned N = 0; N < Swept.size(); ++N)
      MI->getOperand(Swept[N]).setImm(Trial[N]);
    MachineInstr *Clone = S.MF.CloneMachineInstr(MI), *New = nullptr;
    S.MBB.push_back(Clone);
    if (!survives([&] { New = Rewrite(*Clone); }))
      return;
    if (New != Clone)
      Clone->eraseFromParent();
    if (!New)
      return;
    std::vector<std::string> Shape{S.name(*New)};
    Immediates Values;
    for (unsigned N = 0; N < std::min(New->getNumExplicitOperands(), New->getNumOperands()); ++N) {
      const MachineOperand &MO = New->getOperand(N);
      if (Load && MO.isIdenticalTo(Load->getOperand(1))) {
        Shape.insert(Shape.end(), {"%stack", "1", "$noreg", "0", "$noreg"}); // as a slot's address is spelled
        N += 4;
      } else if (!MO.isImm()) {
        Shape.push_back(spell(S, MO, Registers));
      } else if (int64_t Offset = MO.getImm() - Marker; Offset >= 0 && Offset < 2 * int64_t(Registers.size())) {
        Shape.push_back(Offset % 2 ? "" : "%" + std::to_string(Offset / 2));
      } else {
        Shape.push_back("?");
        Values.push_back(MO.getImm());
      }
    }
    Seen[Shape][Trial] = Values;
    New->eraseFromParent();
  }

  bool sweep(const json::Object &Facts, Question Rewrite, MachineInstr *Load = nullptr) {
    Outcomes Seen;
    // Most questions have no answer whatever the immediates are, and a few find that out.
    for (const Immediates &Trial : Trials)
      if (Seen.empty() && (Trial.empty() || is_contained(Telling, Trial.back())) && (Trial.size() < 2 || Trial[0] == 15))
        attempt(Trial, Rewrite, Load, Seen);
    if (Seen.empty())
      return false;
    Seen.clear();
    for (const Immediates &Trial : Trials)
      attempt(Trial, Rewrite, Load, Seen);
    for (auto &[Shape, Values] : Seen)
      Found.push_back(summarize(Facts, Shape, Values, Values.size() == Trials.size()));
    return true;
  }

  // An immediate that is always the same, or always one of the instruction's own, needs no table.
  json::Object summarize(json::Object Facts, std::vector<std::string> Shape,
                         const std::map<Immediates, Immediates> &Values, bool IsTotal) {
    std::vector<unsigned> Varying;
    unsigned N = 0;
    for (std::string &Operand : Shape) {
      if (Operand != "?")
        continue;
      int64_t First = Values.begin()->second[N];
      if (all_of(Values, [&](auto &Entry) { return Entry.second[N] == First; }))
        Operand = std::to_string(First);
      for (unsigned Own = 0; Own < Swept.size() && Operand == "?"; ++Own)
        if (all_of(Values, [&](auto &Entry) { return Entry.second[N] == Entry.first[Own]; }))
          Operand = "%" + std::to_string(Swept[Own]);
      if (Operand == "?")
        Varying.push_back(N);
      ++N;
    }
    Facts["becomes"] = json::Array(Shape);
    if (!IsTotal || !Varying.empty()) {
      json::Array Table;
      for (auto &[Trial, All] : Values) {
        json::Array New;
        for (unsigned Index : Varying)
          New.push_back(All[Index]);
        Table.push_back(json::Array{json::Array(Trial), std::move(New)});
      }
      Facts["immediates"] = std::move(Table);
    }
    return Facts;
  }
};
