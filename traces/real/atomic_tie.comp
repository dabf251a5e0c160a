#version 450
// Randomly generated, then shrunk. Mesa 22.3.6 miscompiles it for gfx1100 in wave32: see docs/aco.md.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x=1024) in;
layout(binding=0) buffer B { uint data[]; };
layout(binding=1) uniform C { uvec4 c[64]; };
shared uint lds[256];
void main() { uint g = gl_GlobalInvocationID.x;
uint s0 = c[0][0];
uint s1 = c[0][1];
uint s2 = c[0][2];
uint s3 = c[0][3];
uint s4 = c[1][0];
uint s5 = c[1][1];
uint s6 = c[1][2];
uint s7 = c[1][3];
uint s8 = c[2][0];
uint s9 = c[2][1];
uint s10 = c[2][2];
uint s11 = c[2][3];
uint s12 = c[3][0];
uint s13 = c[3][1];
uint s14 = c[3][2];
uint s15 = c[3][3];
uint s16 = c[4][0];
uint s17 = c[4][1];
uint s18 = c[4][2];
uint s19 = c[4][3];
uint s20 = c[5][0];
uint s21 = c[5][1];
uint s22 = c[5][2];
uint s23 = c[5][3];
uint s24 = c[6][0];
uint s25 = c[6][1];
uint s26 = c[6][2];
uint s27 = c[6][3];
uint s28 = c[7][0];
uint s29 = c[7][1];
uint16_t v0 = uint16_t(data[g*140u+0u]);
uint v1 = uint(data[g*140u+1u]);
uint16_t v2 = uint16_t(data[g*140u+2u]);
uint16_t v3 = uint16_t(data[g*140u+3u]);
uint v4 = uint(data[g*140u+4u]);
uint v5 = uint(data[g*140u+5u]);
uint16_t v6 = uint16_t(data[g*140u+6u]);
uint v7 = uint(data[g*140u+7u]);
uint v8 = uint(data[g*140u+8u]);
uint16_t v9 = uint16_t(data[g*140u+9u]);
uint v10 = uint(data[g*140u+10u]);
uint16_t v11 = uint16_t(data[g*140u+11u]);
uint8_t v12 = uint8_t(data[g*140u+12u]);
uint8_t v13 = uint8_t(data[g*140u+13u]);
uint v14 = uint(data[g*140u+14u]);
uint8_t v15 = uint8_t(data[g*140u+15u]);
uint v16 = uint(data[g*140u+16u]);
uint v17 = uint(data[g*140u+17u]);
uint16_t v18 = uint16_t(data[g*140u+18u]);
uint8_t v19 = uint8_t(data[g*140u+19u]);
uint v20 = uint(data[g*140u+20u]);
uint v21 = uint(data[g*140u+21u]);
uint8_t v22 = uint8_t(data[g*140u+22u]);
uint16_t v23 = uint16_t(data[g*140u+23u]);
uint v24 = uint(data[g*140u+24u]);
uint8_t v25 = uint8_t(data[g*140u+25u]);
uint16_t v26 = uint16_t(data[g*140u+26u]);
uint v27 = uint(data[g*140u+27u]);
uint8_t v28 = uint8_t(data[g*140u+28u]);
uint v29 = uint(data[g*140u+29u]);
uint v30 = uint(data[g*140u+30u]);
uint v31 = uint(data[g*140u+31u]);
uint16_t v32 = uint16_t(data[g*140u+32u]);
uint16_t v33 = uint16_t(data[g*140u+33u]);
uint16_t v34 = uint16_t(data[g*140u+34u]);
uint8_t v35 = uint8_t(data[g*140u+35u]);
uint16_t v36 = uint16_t(data[g*140u+36u]);
uint v37 = uint(data[g*140u+37u]);
uint16_t v38 = uint16_t(data[g*140u+38u]);
uint v39 = uint(data[g*140u+39u]);
uint v40 = uint(data[g*140u+40u]);
uint16_t v41 = uint16_t(data[g*140u+41u]);
uint16_t v42 = uint16_t(data[g*140u+42u]);
uint16_t v43 = uint16_t(data[g*140u+43u]);
uint8_t v44 = uint8_t(data[g*140u+44u]);
uint8_t v45 = uint8_t(data[g*140u+45u]);
uint8_t v46 = uint8_t(data[g*140u+46u]);
uint8_t v47 = uint8_t(data[g*140u+47u]);
uint8_t v48 = uint8_t(data[g*140u+48u]);
uint8_t v49 = uint8_t(data[g*140u+49u]);
uint8_t v50 = uint8_t(data[g*140u+50u]);
uint8_t v51 = uint8_t(data[g*140u+51u]);
uint8_t v52 = uint8_t(data[g*140u+52u]);
uint8_t v53 = uint8_t(data[g*140u+53u]);
uint16_t v54 = uint16_t(data[g*140u+54u]);
uint8_t v55 = uint8_t(data[g*140u+55u]);
uint8_t v56 = uint8_t(data[g*140u+56u]);
uint v57 = uint(data[g*140u+57u]);
uint16_t v58 = uint16_t(data[g*140u+58u]);
uint16_t v59 = uint16_t(data[g*140u+59u]);
uint v60 = uint(data[g*140u+60u]);
uint16_t v61 = uint16_t(data[g*140u+61u]);
uint v62 = uint(data[g*140u+62u]);
uint8_t v63 = uint8_t(data[g*140u+63u]);
uint v64 = uint(data[g*140u+64u]);
uint v65 = uint(data[g*140u+65u]);
uint16_t v66 = uint16_t(data[g*140u+66u]);
uint8_t v67 = uint8_t(data[g*140u+67u]);
uint8_t v68 = uint8_t(data[g*140u+68u]);
uint16_t v69 = uint16_t(data[g*140u+69u]);
uint16_t v70 = uint16_t(data[g*140u+70u]);
uint v71 = uint(data[g*140u+71u]);
uint16_t v72 = uint16_t(data[g*140u+72u]);
uint16_t v73 = uint16_t(data[g*140u+73u]);
uint16_t v74 = uint16_t(data[g*140u+74u]);
uint v75 = uint(data[g*140u+75u]);
uint8_t v76 = uint8_t(data[g*140u+76u]);
uint16_t v77 = uint16_t(data[g*140u+77u]);
uint8_t v78 = uint8_t(data[g*140u+78u]);
uint v79 = uint(data[g*140u+79u]);
uint8_t v80 = uint8_t(data[g*140u+80u]);
uint16_t v81 = uint16_t(data[g*140u+81u]);
uint v82 = uint(data[g*140u+82u]);
uint8_t v83 = uint8_t(data[g*140u+83u]);
uint8_t v84 = uint8_t(data[g*140u+84u]);
uint v85 = uint(data[g*140u+85u]);
uint8_t v86 = uint8_t(data[g*140u+86u]);
uint8_t v87 = uint8_t(data[g*140u+87u]);
uint8_t v88 = uint8_t(data[g*140u+88u]);
uint8_t v89 = uint8_t(data[g*140u+89u]);
uint8_t v90 = uint8_t(data[g*140u+90u]);
uint16_t v91 = uint16_t(data[g*140u+91u]);
uint16_t v92 = uint16_t(data[g*140u+92u]);
uint16_t v93 = uint16_t(data[g*140u+93u]);
uint v94 = uint(data[g*140u+94u]);
uint v95 = uint(data[g*140u+95u]);
uint v96 = uint(data[g*140u+96u]);
uint8_t v97 = uint8_t(data[g*140u+97u]);
uint16_t v98 = uint16_t(data[g*140u+98u]);
uint v99 = uint(data[g*140u+99u]);
uint16_t v100 = uint16_t(data[g*140u+100u]);
uint v101 = uint(data[g*140u+101u]);
uint v102 = uint(data[g*140u+102u]);
uint8_t v103 = uint8_t(data[g*140u+103u]);
uint8_t v104 = uint8_t(data[g*140u+104u]);
uint8_t v105 = uint8_t(data[g*140u+105u]);
uint16_t v106 = uint16_t(data[g*140u+106u]);
uint8_t v107 = uint8_t(data[g*140u+107u]);
uint16_t v108 = uint16_t(data[g*140u+108u]);
uint16_t v109 = uint16_t(data[g*140u+109u]);
uint16_t v110 = uint16_t(data[g*140u+110u]);
uint v111 = uint(data[g*140u+111u]);
uint16_t v112 = uint16_t(data[g*140u+112u]);
uint16_t v113 = uint16_t(data[g*140u+113u]);
uint v114 = uint(data[g*140u+114u]);
uint8_t v115 = uint8_t(data[g*140u+115u]);
uint8_t v116 = uint8_t(data[g*140u+116u]);
uint8_t v117 = uint8_t(data[g*140u+117u]);
uint8_t v118 = uint8_t(data[g*140u+118u]);
uint v119 = uint(data[g*140u+119u]);
uint16_t v120 = uint16_t(data[g*140u+120u]);
uint v121 = uint(data[g*140u+121u]);
uint v122 = uint(data[g*140u+122u]);
uint v123 = uint(data[g*140u+123u]);
uint8_t v124 = uint8_t(data[g*140u+124u]);
uint16_t v125 = uint16_t(data[g*140u+125u]);
uint16_t v126 = uint16_t(data[g*140u+126u]);
uint v127 = uint(data[g*140u+127u]);
uint v128 = uint(data[g*140u+128u]);
uint8_t v129 = uint8_t(data[g*140u+129u]);
uint v130 = uint(data[g*140u+130u]);
uint v131 = uint(data[g*140u+131u]);
uint v132 = uint(data[g*140u+132u]);
uint v133 = uint(data[g*140u+133u]);
uint8_t v134 = uint8_t(data[g*140u+134u]);
uint v135 = uint(data[g*140u+135u]);
uint16_t v136 = uint16_t(data[g*140u+136u]);
uint8_t v137 = uint8_t(data[g*140u+137u]);
uint v138 = uint(data[g*140u+138u]);
uint v139 = uint(data[g*140u+139u]);
v114 = uint(uint(v99)) | uint(uint(v97)) * uint(s28);
s28 = s0 * s2 + s10;
s28 = s18 * s6 + s26;
v8 = uint(uint(v119)) | uint(uint(v14)) * v114;
v57 = uint(subgroupClusteredOr(uint(v96), 4));
if (subgroupAny(uint(v37) == 3u)) {
if (subgroupElect()) {
for (uint i2=0u; i2 < uint(v21); i2++) {
v71 = uint(s25) | v20 * uint(s23);
s12 = s7 * s0 + s6;
v125 = v74 & v81 * uint16_t(98);
}
v69 = v0 ^ uint16_t(uint(v32)) * v58;
v24 = uint(atomicAdd(data[uint(v105)], uint(v30)));
v105 = v47 - uint8_t(s0) * v28;
v127 = v85 - v5 * v40;
v48 = uint8_t(uint(v139)) - v88 * uint8_t(uint(v132));
v44 = v116 - v47 * uint8_t(uint(v27));
}
s9 = s26 * s3 + subgroupBroadcastFirst(uint(v106));
v36 = uint16_t(57) | v113 * v72;
} else {
v68 = uint8_t(subgroupClusteredOr(uint(v0), 4));
v128 = uint(subgroupQuadSwapHorizontal(uint(v136)));
}
v95 = v75 | v40 * uint(uint(v34));
v32 = uint16_t(uint(v35)) ^ uint16_t(87) * uint16_t(s15);
v90 = uint8_t(uint(v27)) + v76 * v86;
v47 = uint8_t(lds[uint(v119) & 255u]);
if ((uint(v58) & 1u) == 0u) {
v117 = v56 & uint8_t(s7) * v118;
switch (uint(v127) & 3u) { case 0u: v59 = uint16_t(s19) ^ v72 * v109;
data[uint(v97)] = uint(v113);
v136 = uint16_t(s20) + uint16_t(uint(v62)) * v100;
v126 = v34 | v66 * uint16_t(uint(v7));
data[uint(v26)] = uint(v48);
if (uint(v55) > uint(v102)) {
v133 = uint(subgroupBallot(subgroupElect()).x);
v70 = uint16_t(lds[uint(v12) & 255u]);
v111 = v29 | uint(s26) * v5;
{ uint t = v95; v95 = v64; v64 = t; }
v115 = uint8_t(lds[uint(v48) & 255u]);
v106 = uint16_t(s9) + v18 * uint16_t(s7);
} else {
v9 = uint16_t(s24) * uint16_t(s10) * uint16_t(98);
{ uint t = v37; v37 = v65; v65 = t; }
}
v134 = uint8_t(uint(v104)) & uint8_t(s5) * uint8_t(s13);
 default: v116 = uint8_t(s9) | uint8_t(uint(v127)) * v15;
v123 = v119 ^ v101 * v123;
 }
v124 = uint8_t(atomicAdd(data[uint(v49)], uint(v73)));
v58 = v34 * uint16_t(s16) * v69;
v121 = uint(lds[uint(v53) & 255u]);
}
for (uint i0=0u; i0 < uint(v62); i0++) {
v17 = v121 + v30 * v130;
v101 = uint(74) - uint(8) * v39;
for (uint i1=0u; i1 < s4; i1++) {
v123 = v71 ^ uint(uint(v44)) * v31;
if (s7 > s7) {
v128 = uint(subgroupExclusiveAdd(uint(v133)));
v128 = v71 & v119 * v102;
v51 = uint8_t(s16) * v51 * v80;
} else {
s9 = s10 * s7 + subgroupBroadcastFirst(uint(v60));
{ uint16_t t = v23; v23 = v110; v110 = t; }
if (subgroupAny(uint(v8) == 3u)) break;
}
data[uint(v103)] = uint(v65);
v54 = uint16_t(4) - v38 * v2;
}
s24 = s12 * s8 + s25;
if (uint(v10) > uint(v37)) {
v139 = v14 | uint(uint(v85)) * v71;
v129 = uint8_t(44) * uint8_t(s16) * v28;
{ uint8_t t = v55; v55 = v46; v46 = t; }
v126 = v36 - uint16_t(s17) * v69;
v101 = v4 & v65 * uint(s21);
v61 = uint16_t(s6) ^ v33 * uint16_t(s29);
} else {
for (uint i2=0u; i2 < uint(v14); i2++) {
v22 = v115 & v76 * uint8_t(s23);
if (subgroupAny(uint(v128) == 3u)) break;
v87 = v68 + uint8_t(s0) * v55;
v3 = uint16_t(subgroupQuadSwapHorizontal(uint(v97)));
}
v16 = v62 - v4 * v123;
}
}
if (subgroupAny(uint(v1) == 3u)) {
v60 = uint(s6) ^ v99 * v62;
v18 = uint16_t(s23) - v0 * v109;
} else {
v135 = uint(subgroupInclusiveMax(uint(v52)));
v37 = v8 + uint(s4) * uint(uint(v78));
v126 = v61 & v0 * v34;
v107 = uint8_t(s8) * uint8_t(65) * v76;
{ uint8_t t = v44; v44 = v107; v107 = t; }
}
s6 = s7 * s12 + s26;
v123 = uint(78) & v82 * uint(uint(v71));
v20 = v20 ^ uint(uint(v104)) * v17;
s8 = s8 * s29 + s18;
v96 = uint(s4) & v10 * uint(s0);
if (s11 > s8) {
v72 = v41 | v109 * uint16_t(uint(v22));
for (uint i1=0u; i1 < uint(v84); i1++) {
v17 = uint(s29) * uint(s14) * v37;
v42 = v36 * v125 * uint16_t(uint(v135));
v116 = uint8_t(s24) * uint8_t(s1) * uint8_t(uint(v122));
v71 = uint(subgroupAdd(uint(v40)));
v62 = uint(uint(v66)) | uint(s4) * uint(s17);
s14 = s9 * s28 + subgroupBroadcastFirst(uint(v23));
if (uint(v77) > uint(v52)) continue;
}
if (subgroupAny(uint(v32) == 3u)) {
v116 = v88 * uint8_t(30) * uint8_t(97);
v123 = uint(subgroupShuffle(uint(v55), uint(v101) & 31u));
for (uint i2=0u; i2 < s10; i2++) {
v116 = uint8_t(subgroupInclusiveMax(uint(v26)));
if ((uint(v36) & 1u) == 0u) continue;
if (s6 > s0) break;
v125 = v9 - uint16_t(38) * v0;
v119 = uint(s13) | uint(s29) * uint(88);
v112 = v108 + v93 * v98;
if (subgroupAny(uint(v34) == 3u)) break;
}
s22 = s12 * s8 + subgroupBroadcastFirst(uint(v57));
v17 = v27 * uint(s24) * v133;
{ uint8_t t = v76; v76 = v35; v35 = t; }
} else {
s2 = s25 * s29 + subgroupBroadcastFirst(uint(v110));
s23 = s2 * s27 + s14;
v76 = v117 ^ v105 * uint8_t(uint(v119));
s28 = s7 * s13 + subgroupBroadcastFirst(uint(v16));
v131 = v1 + uint(62) * v123;
v37 = v30 & uint(63) * v31;
v82 = uint(subgroupInclusiveMax(uint(v44)));
}
v22 = uint8_t(atomicAdd(data[uint(v38)], uint(v96)));
v20 = uint(subgroupInclusiveMax(uint(v111)));
}
v95 = v20 & uint(44) * v27;
data[g*140u+0u] = uint(v0);
data[g*140u+1u] = uint(v1);
data[g*140u+2u] = uint(v2);
data[g*140u+3u] = uint(v3);
data[g*140u+4u] = uint(v4);
data[g*140u+5u] = uint(v5);
data[g*140u+6u] = uint(v6);
data[g*140u+7u] = uint(v7);
data[g*140u+8u] = uint(v8);
data[g*140u+9u] = uint(v9);
data[g*140u+10u] = uint(v10);
data[g*140u+11u] = uint(v11);
data[g*140u+12u] = uint(v12);
data[g*140u+13u] = uint(v13);
data[g*140u+14u] = uint(v14);
data[g*140u+15u] = uint(v15);
data[g*140u+16u] = uint(v16);
data[g*140u+17u] = uint(v17);
data[g*140u+18u] = uint(v18);
data[g*140u+19u] = uint(v19);
data[g*140u+20u] = uint(v20);
data[g*140u+21u] = uint(v21);
data[g*140u+22u] = uint(v22);
data[g*140u+23u] = uint(v23);
data[g*140u+24u] = uint(v24);
data[g*140u+25u] = uint(v25);
data[g*140u+26u] = uint(v26);
data[g*140u+27u] = uint(v27);
data[g*140u+28u] = uint(v28);
data[g*140u+29u] = uint(v29);
data[g*140u+30u] = uint(v30);
data[g*140u+31u] = uint(v31);
data[g*140u+32u] = uint(v32);
data[g*140u+33u] = uint(v33);
data[g*140u+34u] = uint(v34);
data[g*140u+35u] = uint(v35);
data[g*140u+36u] = uint(v36);
data[g*140u+37u] = uint(v37);
data[g*140u+38u] = uint(v38);
data[g*140u+39u] = uint(v39);
data[g*140u+40u] = uint(v40);
data[g*140u+41u] = uint(v41);
data[g*140u+42u] = uint(v42);
data[g*140u+43u] = uint(v43);
data[g*140u+44u] = uint(v44);
data[g*140u+45u] = uint(v45);
data[g*140u+46u] = uint(v46);
data[g*140u+47u] = uint(v47);
data[g*140u+48u] = uint(v48);
data[g*140u+49u] = uint(v49);
data[g*140u+50u] = uint(v50);
data[g*140u+51u] = uint(v51);
data[g*140u+52u] = uint(v52);
data[g*140u+53u] = uint(v53);
data[g*140u+54u] = uint(v54);
data[g*140u+55u] = uint(v55);
data[g*140u+56u] = uint(v56);
data[g*140u+57u] = uint(v57);
data[g*140u+58u] = uint(v58);
data[g*140u+59u] = uint(v59);
data[g*140u+60u] = uint(v60);
data[g*140u+61u] = uint(v61);
data[g*140u+62u] = uint(v62);
data[g*140u+63u] = uint(v63);
data[g*140u+64u] = uint(v64);
data[g*140u+65u] = uint(v65);
data[g*140u+66u] = uint(v66);
data[g*140u+67u] = uint(v67);
data[g*140u+68u] = uint(v68);
data[g*140u+69u] = uint(v69);
data[g*140u+70u] = uint(v70);
data[g*140u+71u] = uint(v71);
data[g*140u+72u] = uint(v72);
data[g*140u+73u] = uint(v73);
data[g*140u+74u] = uint(v74);
data[g*140u+75u] = uint(v75);
data[g*140u+76u] = uint(v76);
data[g*140u+77u] = uint(v77);
data[g*140u+78u] = uint(v78);
data[g*140u+79u] = uint(v79);
data[g*140u+80u] = uint(v80);
data[g*140u+81u] = uint(v81);
data[g*140u+82u] = uint(v82);
data[g*140u+83u] = uint(v83);
data[g*140u+84u] = uint(v84);
data[g*140u+85u] = uint(v85);
data[g*140u+86u] = uint(v86);
data[g*140u+87u] = uint(v87);
data[g*140u+88u] = uint(v88);
data[g*140u+89u] = uint(v89);
data[g*140u+90u] = uint(v90);
data[g*140u+91u] = uint(v91);
data[g*140u+92u] = uint(v92);
data[g*140u+93u] = uint(v93);
data[g*140u+94u] = uint(v94);
data[g*140u+95u] = uint(v95);
data[g*140u+96u] = uint(v96);
data[g*140u+97u] = uint(v97);
data[g*140u+98u] = uint(v98);
data[g*140u+99u] = uint(v99);
data[g*140u+100u] = uint(v100);
data[g*140u+101u] = uint(v101);
data[g*140u+102u] = uint(v102);
data[g*140u+103u] = uint(v103);
data[g*140u+104u] = uint(v104);
data[g*140u+105u] = uint(v105);
data[g*140u+106u] = uint(v106);
data[g*140u+107u] = uint(v107);
data[g*140u+108u] = uint(v108);
data[g*140u+109u] = uint(v109);
data[g*140u+110u] = uint(v110);
data[g*140u+111u] = uint(v111);
data[g*140u+112u] = uint(v112);
data[g*140u+113u] = uint(v113);
data[g*140u+114u] = uint(v114);
data[g*140u+115u] = uint(v115);
data[g*140u+116u] = uint(v116);
data[g*140u+117u] = uint(v117);
data[g*140u+118u] = uint(v118);
data[g*140u+119u] = uint(v119);
data[g*140u+120u] = uint(v120);
data[g*140u+121u] = uint(v121);
data[g*140u+122u] = uint(v122);
data[g*140u+123u] = uint(v123);
data[g*140u+124u] = uint(v124);
data[g*140u+125u] = uint(v125);
data[g*140u+126u] = uint(v126);
data[g*140u+127u] = uint(v127);
data[g*140u+128u] = uint(v128);
data[g*140u+129u] = uint(v129);
data[g*140u+130u] = uint(v130);
data[g*140u+131u] = uint(v131);
data[g*140u+132u] = uint(v132);
data[g*140u+133u] = uint(v133);
data[g*140u+134u] = uint(v134);
data[g*140u+135u] = uint(v135);
data[g*140u+136u] = uint(v136);
data[g*140u+137u] = uint(v137);
data[g*140u+138u] = uint(v138);
data[g*140u+139u] = uint(v139);
data[24] = s24;
data[25] = s25;
data[26] = s26;
data[27] = s27;
data[28] = s28;
data[29] = s29;
}
