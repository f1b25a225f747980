// Stands in for the parts of EpicGames.Core that the plugin's rules use.
namespace EpicGames.Core;

public class FileReference;

public class DirectoryReference
{
	public static DirectoryReference FromFile(FileReference File) => new();
}
