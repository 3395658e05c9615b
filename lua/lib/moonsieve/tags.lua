-- require("moonsieve.tags") judges image tags.
local M = {}

-- Whether an image from ms.image is named by a tag that is meant to move: one with "latest" in it, or one that is
-- neither a version nor a commit. A digest pins an image whatever its tag says.
function M.canMove(image)
  if image.digest then
    return false
  end
  local isCommit = #image.tag >= 7 and image.tag:find("^%x+$")
  return image.tag:find("latest") ~= nil or not (image.tag:find("%d") or isCommit)
end

return M
