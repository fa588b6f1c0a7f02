// Hand-written PTX gives the bits that NVIDIA's hardware gives, on 2,048 edge and random operands for each form.
//
// A case is a pattern: `<x|y>` stands for each of its choices, and `#` for each of the widths listed. It reads
// a, b, c (as a16, a32, a64 and so on) and the predicate p, and leaves its results in r16, r32, r64, rp and rq.
// `mine` points at 32 bytes of global memory for the thread, and `near` at as many of shared memory.
// With a folder as its argument, the program writes each case's PTX and results there, and prints the checksums.
#include <string>

#include "check.cuh"

using std::string;

struct Case {
  const char* name;
  u32 checksum;  // From an H200.
  vector<const char*> widths;
  const char* pattern;
  const char* declarations = "";
  int target = 80;
};

const vector<const char*> ONCE{""}, WIDE{"32", "64"}, ALL{"16", "32", "64"};
const Case CASES[] = {
#include "ptx/cases.inc"
};

constexpr int THREADS = 2048, BLOCK = 64;

vector<string> expand(const string& pattern) {
  size_t open = pattern.find("<"), close = pattern.find('>', open);
  if (open == string::npos) return {pattern};
  vector<string> forms;
  for (size_t from = open + 1, to; from <= close; from = to + 1) {
    to = std::min(pattern.find('|', from), close);
    for (auto& rest : expand(pattern.substr(close + 1)))
      forms.push_back(pattern.substr(0, open) + pattern.substr(from, to - from) + rest);
  }
  return forms;
}

vector<string> forms_of(const Case& test) {
  vector<string> forms;
  for (const char* width : test.widths) {
    string pattern = test.pattern;
    for (size_t at; (at = pattern.find('#')) != string::npos;) pattern.replace(at, 1, width);
    for (auto& form : expand(pattern)) forms.push_back(form);
  }
  return forms;
}

string module_of(const Case& test, const vector<string>& forms) {
  string ptx = ".version 8.4\n.target sm_" + std::to_string(test.target) + "\n.address_size 64\n" + test.declarations + R"(
.visible .entry run(.param .u64 inputs, .param .u64 outputs, .param .u64 scratch) {
  .shared .align 16 .b8 tile[2048];
  .reg .b16 a16, b16, c16, r16;
  .reg .b32 a32, b32, c32, r32, t32, u32, near, id;
  .reg .b64 a64, b64, c64, r64, t64, x, y, z, in, out, mine;
  .reg .pred p, rp, rq;
  mov.u32 id, %ctaid.x; mov.u32 t32, %tid.x; mad.lo.u32 id, id, 64, t32;
  mov.u32 near, tile; mad.lo.u32 near, t32, 32, near;
  ld.param.u64 in, [inputs]; ld.param.u64 out, [outputs]; ld.param.u64 mine, [scratch];
  mad.wide.u32 in, id, 24, in; mad.wide.u32 out, id, 16, out; mad.wide.u32 mine, id, 32, mine;
  ld.u64 x, [in]; ld.u64 y, [in+8]; ld.u64 z, [in+16];
)";
  for (auto& form : forms) ptx += R"(
  mov.b64 a64, x; mov.b64 b64, y; mov.b64 c64, z;
  cvt.u32.u64 a32, x; cvt.u32.u64 b32, y; cvt.u32.u64 c32, z; cvt.u16.u64 a16, x; cvt.u16.u64 b16, y; cvt.u16.u64 c16, z;
  and.b32 t32, id, 1; setp.ne.b32 p, t32, 0;
  mov.b16 r16, 0; mov.b32 r32, 0; mov.b64 r64, 0; mov.pred rp, 0; mov.pred rq, 0;
  { )" + form + R"( }
  cvt.u32.u16 t32, r16; @rp or.b32 t32, t32, 0x10000; @rq or.b32 t32, t32, 0x20000;
  mov.b64 t64, {r32, t32}; st.global.v2.u64 [out], {r64, t64}; add.u64 out, out, 32768;
)";
  return ptx + "}\n";
}

u64 operand() {
  u64 bits = random_bits(), edge = (1ull << (8 << random_int(0, 3)) - 1 << random_int(0, 1)) + random_int(-2, 1);
  const u64 choices[] = {bits, bits, bits >> random_int(0, 63), edge, -edge, bits % 40, bits % 300, -(bits % 40)};
  return choices[random_int(0, 7)];
}

void save(const string& path, const void* data, size_t bytes) {
  FILE* file = fopen(path.c_str(), "wb");
  CHECK(file && fwrite(data, 1, bytes, file) == bytes && fclose(file) == 0);
}

int main(int argc, char** argv) {
  if (argc > 1)
    for (auto& test : CASES) {
      string ptx = module_of(test, forms_of(test));
      save(argv[1] + ("/" + string(test.name)) + ".ptx", ptx.data(), ptx.size());
    }
  Dev<u64> inputs(generate<u64>(THREADS * 3, operand)), scratch(THREADS * 4);
  for (auto& test : CASES) {
    auto forms = forms_of(test);
    Dev<u64> outputs(forms.size() * THREADS * 2);
    cudaLibrary_t library;
    cudaKernel_t kernel;
    void* arguments[] = {&inputs.p, &outputs.p, &scratch.p};
    CUDA(cudaLibraryLoadData(&library, module_of(test, forms).c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    CUDA(cudaLibraryGetKernel(&kernel, library, "run"));
    CUDA(cudaLaunchKernel((const void*)kernel, THREADS / BLOCK, BLOCK, arguments));
    auto results = outputs.host();
    CUDA(cudaLibraryUnload(library));
    u64 sum = 0;
    for (u64 result : results) sum = (sum ^ sum >> 29 ^ result) * 0x9e3779b97f4a7c15;
    if (argc > 1) {
      save(argv[1] + ("/" + string(test.name)) + ".bin", results.data(), outputs.bytes());
      printf("%s %#010x\n", test.name, u32(sum >> 32));
    } else {
      expect(test.name, 0, u32(sum >> 32), test.checksum);
    }
  }
  return verdict();
}
