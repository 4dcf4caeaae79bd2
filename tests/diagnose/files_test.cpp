// What reads files: the root folder, ELF facts and sensors.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "diagnose/binary/linking.hpp"
#include "diagnose/binary/strings.hpp"
#include "diagnose/root.hpp"
#include "diagnose/sensors/drm_clients.hpp"
#include "diagnose/sensors/sysfs_gpu.hpp"
#include "isobit/error.hpp"
#include "isobit/sensors.hpp"

namespace isobit::diagnose {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;

class Files : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "isobit-XXXXXX";
    ASSERT_NE(::mkdtemp(name.data()), nullptr);
    outer = name;
    folder = outer / "root";
    fs::create_directory(folder);
  }
  void TearDown() override { fs::remove_all(outer); }

  void write(const std::string& path, const std::string& content) const {
    fs::create_directories((folder / path).parent_path());
    std::ofstream(folder / path) << content;
  }

  void client(int pid, int id, const std::string& lines) const {
    write(fmt::format("proc/{}/fdinfo/{}", pid, id), fmt::format("drm-pdev:\tB\ndrm-client-id:\t{}\n{}\n", id, lines));
  }

  fs::path outer;
  fs::path folder;
};

TEST_F(Files, LinksStayInsideTheRoot) {
  write("usr/lib/libcuda.so.580", " inside \nmore");
  write("../secret", "outside");
  fs::create_symlink("/usr/lib", folder / "lib");
  fs::create_symlink("libcuda.so.580", folder / "usr/lib/libcuda.so.1");
  fs::create_symlink("../secret", folder / "up");
  fs::create_symlink(outer / "secret", folder / "absolute");
  const Root root(folder);
  EXPECT_EQ(*root.resolve("/lib/../lib/libcuda.so.1"), "/usr/lib/libcuda.so.580");
  EXPECT_EQ(*root.read_line("/lib/libcuda.so.1"), "inside");
  EXPECT_EQ(*root.read_link("/lib/libcuda.so.1"), "libcuda.so.580");
  EXPECT_THAT(*root.list("/lib"), ElementsAre("libcuda.so.1", "libcuda.so.580"));
  EXPECT_EQ(root.link_status("/lib")->kind, FileStatus::Kind::link);
  EXPECT_EQ(root.status("/lib")->kind, FileStatus::Kind::folder);
  for (const char* path : {"/up", "/absolute", "/../secret"}) EXPECT_TRUE(root.read(path).absent()) << path;
}

TEST_F(Files, AbsentDiffersFromNotChecked) {
  write("dev/file", "0123456789");
  ASSERT_EQ(::mkfifo((folder / "dev/pipe").c_str(), 0600), 0);
  fs::create_symlink("loop", folder / "dev/loop");
  const Root root(folder);
  EXPECT_EQ(root.read("/dev/nothing").presence, Presence::absent);
  EXPECT_EQ(root.read("/proc/version").presence, Presence::no_folder);
  for (const char* path : {"/dev/pipe", "/dev/loop", "/dev"}) {
    EXPECT_EQ(root.read(path).presence, Presence::unreadable) << path;
  }
  EXPECT_EQ(root.list("/dev/pipe").presence, Presence::unreadable);
  EXPECT_EQ(root.read("/dev/file", 9).error, EFBIG);
  EXPECT_EQ(*root.read("/dev/file", 10), "0123456789");
  EXPECT_EQ(Root().read("/dev/null").problem, "/dev/null: not a regular file");
  EXPECT_THROW(Root(folder / "dev/file"), IoError);
}

TEST(Elf, GivesTheLoadersViewWithOrWithoutSections) {
  const std::string whole = *Root().read(SAMPLE_LIBRARY);
  std::string without_sections = whole;
  without_sections.replace(40, 8, 8, '\0');
  for (const std::string& content : {whole, without_sections}) {
    const ElfFile file(Bytes::in_memory(content));
    const Linking linking = read_linking(file);
    EXPECT_EQ(linking.soname, "libisobit_sample_library.so");
    EXPECT_THAT(linking.runpath.value_or(""), testing::HasSubstr("/opt/sample"));
    EXPECT_THAT(linking.needed, Contains("libc.so.6"));
    EXPECT_THAT(linking.needed_versions, Contains(Field(&NeededVersion::library, "libc.so.6")));
    EXPECT_THAT(linking.defined_versions, ElementsAre("SAMPLE_1"));
    const std::vector<DynamicSymbol> symbols = read_dynamic_symbols(file);
    EXPECT_THAT(symbols, Contains(testing::FieldsAre("sample_greet", "SAMPLE_1", "", true, false)));
    EXPECT_THAT(symbols,
                Contains(testing::FieldsAre("puts", testing::StartsWith("GLIBC_"), "libc.so.6", false, false)));
    EXPECT_THAT(find_strings(file, {"libsample", "absent"}), ElementsAre("  opens libsample-driver.so.1"));
  }
  EXPECT_THAT(read_linking(ElfFile(Bytes::open("/proc/self/exe"))).interpreter, testing::HasSubstr("/ld"));
  EXPECT_THROW(read_linking(ElfFile(Bytes::in_memory(whole.substr(0, 2000)))), IoError);
}

TEST(Elf, FindsAStringWhereTwoPiecesMeet) {
  std::string content = *Root().read(SAMPLE_LIBRARY);
  content.replace(40, 8, 8, '\0');
  for (std::size_t start = (1 << 18) - 20; start < (1 << 18) + 2; ++start) {
    content.resize(start);
    const ElfFile file(Bytes::in_memory(content + "/lib/libneedle.so.1"));
    EXPECT_THAT(find_strings(file, {"libneedle"}), ElementsAre("/lib/libneedle.so.1"));
  }
}

TEST_F(Files, LoadIsThatOfTheBusiestEngine) {
  DrmClients clients((Root(folder)));
  const auto counters = [&](int id, int render_ms, int video_ms) {
    client(id, id,
           fmt::format("drm-engine-render:\t{}000000 ns\ndrm-engine-video:\t{}000000 ns\ndrm-engine-capacity-video:\t2",
                       render_ms, video_ms));
  };
  counters(1, 1000, 0);
  counters(2, 0, 0);
  EXPECT_EQ(clients.read(0)->at("B").load_percent, std::nullopt);
  counters(1, 1500, 0);
  counters(2, 300, 1400);
  const DrmUsage usage = clients.read(2)->at("B");
  EXPECT_EQ(usage.load_percent, 40);
  EXPECT_THAT(usage.processes, ElementsAre(Field(&GpuProcess::load_percent, 25), Field(&GpuProcess::load_percent, 35)));
  counters(1, 1400, 0);
  EXPECT_EQ(clients.read(1)->at("B").load_percent, 0);
  counters(1, 1600, 0);
  EXPECT_EQ(clients.read(1)->at("B").load_percent, 10);
}

TEST_F(Files, CyclesGiveLoadAndLateClientsAreFound) {
  DrmClients clients((Root(folder)));
  write("proc/7/fdinfo/0", "pos:\t0\n");
  EXPECT_TRUE(clients.read(0)->empty());
  client(7, 3, "drm-cycles-rcs:\t100\ndrm-total-cycles-rcs:\t1000\ndrm-total-vram0:\t2 KiB");
  EXPECT_EQ(clients.read(1)->at("B").processes.at(0).memory_bytes, 2048);
  client(7, 3, "drm-cycles-rcs:\t700\ndrm-total-cycles-rcs:\t2000");
  EXPECT_EQ(clients.read(1)->at("B").load_percent, 60);
  fs::remove_all(folder / "proc/7");
  EXPECT_TRUE(clients.read(1)->empty());
}

TEST_F(Files, PowerComesFromEnergyAndGpusHaveNames) {
  const std::string device = "sys/class/drm/card0/device/";
  write(device + "uevent", "DRIVER=xe\nPCI_SLOT_NAME=0000:0a:00.0\n");
  write(device + "hwmon/hwmon2/temp2_input", "40000\n");
  write(device + "hwmon/hwmon2/energy1_input", "5000000\n");
  SysfsGpu gpu = SysfsGpu::find_all(Root(folder)).at(0);
  EXPECT_EQ(gpu.read(0).power_watts, std::nullopt);
  write(device + "hwmon/hwmon2/energy1_input", "65000000\n");
  EXPECT_EQ(gpu.read(2).power_watts, 30);

  GpuSensors sensors(folder);
  for (const char* name : {"0000:0a:00.0", "00000000:0A:00.0", "a:0.0"}) {
    EXPECT_EQ(sensors.read(name).temperature_celsius, 40) << name;
  }
  for (const char* name : {"", "cpu", "cuda:0", "0000:0b:00.0"}) EXPECT_THROW(sensors.read(name), DeviceError) << name;
}

}  // namespace
}  // namespace isobit::diagnose
