#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>
#include <ImfOutputFile.h>
#include <ImfStdIO.h>
#include <fmt/ranges.h>
#include <half.h>

#include <IexBaseExc.h>
#include <algorithm>
#include <array>

#include "conformance/hdr/hdr.hpp"

namespace crosskern::conformance {
namespace {

using support::fail;

constexpr std::array<const char*, 4> channel_names{"R", "G", "B", "A"};
// The library sizes its tables by the header, before we can look at that.
constexpr int longest_side = 1 << 20;

/// The one channel that stands for grey, or nothing if the file has colour.
std::string grey_channel(const Imf::ChannelList& channels, std::string_view name) {
  std::vector<std::string> names;
  for (auto each = channels.begin(); each != channels.end(); ++each)
    names.emplace_back(each.name());
  const auto is_colour = [](const std::string& n) { return n == "R" || n == "G" || n == "B"; };
  if (names.size() > 1) std::erase(names, "A");
  if (names.size() == 1) return names[0];
  if (std::ranges::any_of(names, is_colour)) return "";
  fail(Errc::invalid_argument, "{}: the picture needs R, G and B, or one channel, but has {}", name,
       fmt::join(names, ", "));
}

FloatPicture read(Imf::InputFile& file, std::string_view name) {
  const Imath::Box2i window = file.header().dataWindow();
  const Imf::ChannelList& channels = file.header().channels();
  FloatPicture picture = FloatPicture::of_size(window.size().x + 1, window.size().y + 1, name);
  const std::string grey = grey_channel(channels, name);
  Imf::FrameBuffer frame;
  for (std::size_t c = 0; c < 4; ++c) {
    if (!grey.empty() && c != 0 && (c != 3 || grey == "A")) continue;
    const std::string channel = c == 0 && !grey.empty() ? grey : channel_names[c];
    if (const auto* found = channels.findChannel(channel);
        found != nullptr && found->type == Imf::UINT)
      fail(Errc::invalid_argument, "{}: channel {} holds integers, not floats", name, channel);
    frame.insert(channel,
                 Imf::Slice::Make(Imf::FLOAT, &picture.rgba[c], window, 4 * sizeof(float),
                                  4 * sizeof(float) * picture.width, 1, 1, c == 3 ? 1 : 0));
  }
  file.setFrameBuffer(frame);
  file.readPixels(window.min.y, window.max.y);
  for (std::size_t at = 0; !grey.empty() && at < picture.rgba.size(); at += 4) {
    picture.rgba[at + 1] = picture.rgba[at + 2] = picture.rgba[at];
    if (grey == "A") picture.rgba[at + 3] = 1;
  }
  return picture;
}

}  // namespace

bool is_exr(std::string_view bytes) { return bytes.starts_with("\x76\x2f\x31\x01"); }

FloatPicture decode_exr(std::string_view bytes, std::string_view name) try {
  Imf::Header::setMaxImageSize(longest_side, longest_side);
  Imf::Header::setMaxTileSize(longest_side, longest_side);
  Imf::StdISStream stream;
  stream.str(std::string(bytes));
  Imf::InputFile file(stream, 0);
  return read(file, name);
} catch (const Iex::BaseExc& error) {
  fail(Errc::invalid_argument, "{}: the picture is damaged or cut short ({})", name, error.what());
}

std::string encode_exr(const FloatPicture& picture, std::uint32_t channels, bool as_halves) {
  const std::vector<Imath::half> halves(picture.rgba.begin(),
                                        as_halves ? picture.rgba.end() : picture.rgba.begin());
  const Imf::PixelType type = as_halves ? Imf::HALF : Imf::FLOAT;
  const std::size_t pixel_size = 4 * (as_halves ? sizeof(Imath::half) : sizeof(float));
  Imf::Header header(static_cast<int>(picture.width), static_cast<int>(picture.height));
  Imf::FrameBuffer frame;
  for (std::size_t c = 0; c < channels; ++c) {
    const char* name = channels == 1 ? "Y" : channel_names.at(c);
    const void* first = as_halves ? static_cast<const void*>(&halves[c]) : &picture.rgba[c];
    header.channels().insert(name, Imf::Channel(type));
    frame.insert(name, Imf::Slice::Make(type, first, header.dataWindow(), pixel_size,
                                        pixel_size * picture.width));
  }
  Imf::StdOSStream stream;
  {
    Imf::OutputFile file(stream, header, 0);  // It is complete only once it is closed.
    file.setFrameBuffer(frame);
    file.writePixels(static_cast<int>(picture.height));
  }
  return stream.str();
}

}  // namespace crosskern::conformance
